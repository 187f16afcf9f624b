#include "probes/probed_process.h"

#include <bpf/bpf.h>

#include "process/ranks.h"

/* Each is a link of its own until the next burst, and so an open file. */
#define MAX_LEARNT_SITES 1024

void probed_process_init(struct probed_process *process, const struct probe_context *context)
{
	*process = (struct probed_process){
		.pid = process->pid,
		.context = context,
		.has_new_files = true,
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)probed_file_destroy),
		.learnt = array_of(uint64_t),
	};
}

static void forget_site(const struct probed_process *process, uint64_t address)
{
	bpf_map_delete_elem(process->context->program->sites_fd,
			    &(struct learnt_site){ address, process->pid });
}

void probed_process_destroy(void *pointer)
{
	struct probed_process *process = pointer;

	probed_process_detach(process, NEED_NAMED);
	array_each(uint64_t, address, process->learnt)
		forget_site(process, *address);
	if (process->group) {
		bpf_map_delete_elem(process->context->program->members_fd,
				    &(uint32_t){ process->pid });
		group_leave(process->context->groups, process->group);
	}
	g_ptr_array_unref(process->files);
	g_array_unref(process->learnt);
	g_free(process);
}

static bool tell_group(const struct probed_process *process, const struct group *group)
{
	const struct probe_program *program = process->context->program;
	struct group_member member = { group->shared - program->groups, process->mpi_job };

	return !bpf_map_update_elem(program->members_fd, &(uint32_t){ process->pid }, &member,
				    BPF_ANY);
}

void probed_process_join(struct probed_process *process, int64_t group_key)
{
	const struct probe_context *context = process->context;
	struct group *old = process->group;

	if (old && old->key >= group_key)
		return;
	struct group *group = group_join(context->groups, context->program, group_key);

	if (!group || !tell_group(process, group)) {
		warn_once(
			"too many processes have something to probe, so the steps of some are not "
			"seen; profile fewer at once");
		if (group)
			group_leave(context->groups, group);
		return;
	}
	process->group = group;
	process->has_new_files = true;
	group_void_steps(group, context->program);
	if (group->paused || (old && old->shared->paused_ns))
		probed_process_detach(process, NEED_NAMED);
	for (guint i = 0; i < process->files->len; i++) {
		const struct probed_file *file = process->files->pdata[i];

		for (int need = 0; need < NEED_COUNT; need++)
			g_ptr_array_foreach(file->links[need], (GFunc)link_set_group,
					    group->shared);
	}
	if (old)
		group_leave(context->groups, old);
}

static void join_for(struct probed_process *process, enum mark_kind kind)
{
	switch (kind) {
	case MARK_MPI_COLLECTIVE ... MARK_MPI_WAIT:
		if (process->mpi_job)
			break;
		process->mpi_job = launcher_of(process->pid);
		probed_process_join(process, GROUP_OF_MPI_JOB(process->mpi_job));
		if (process->group) /* which may be an earlier, wider one */
			tell_group(process, process->group);
		break;
	case MARK_NAMED_BARRIER:
	case MARK_STEP ... MARK_FRAGMENT_END:
		probed_process_join(process, GROUP_OF_ALL_WHO_MEET);
		break;
	default:
		probed_process_join(process, GROUP_OF_PROCESS(process->pid));
	}
}

/* NULL if the file cannot be had now. */
static struct probed_file *open_file(struct probed_process *process, struct image *image,
				     const struct mapping *mapping)
{
	struct code_file *code =
		code_file_acquire(process->context->code_files, image_open_inode(image, mapping));

	if (!code)
		return NULL;
	for (guint i = 0; i < process->files->len; i++) {
		struct probed_file *file = process->files->pdata[i];

		if (file->code == code) {
			code_file_release(code);
			return file;
		}
	}
	struct probed_file *file = probed_file_create(code, mapping->path);

	g_ptr_array_add(process->files, file);
	return file;
}

/* Where every CPU is busy, opening one takes milliseconds, and steps go unseen meanwhile. */
static struct probed_file *file_of(struct probed_process *process, struct image *image,
				   const struct mapping *mapping)
{
	for (guint i = 0; i < process->files->len; i++) {
		struct probed_file *file = process->files->pdata[i];

		if (file->mapped_at == mapping->start && !code_file_has_changed(file->code))
			return file;
	}
	struct probed_file *file = open_file(process, image, mapping);

	if (file)
		file->mapped_at = mapping->start;
	return file;
}

void probed_process_add(struct probed_process *process, struct image *image,
			const struct mapping *mapping, const GArray *found)
{
	struct probed_file *file = found->len ? file_of(process, image, mapping) : NULL;

	process->missed_a_file |= found->len && !file;
	if (!file)
		return;
	array_each(struct found_probe, probe, found) {
		join_for(process, probe->kind);
		probed_file_add(file, probe,
				probe->runtime_call == NO_RUNTIME_CALL
					? NEED_NAMED
					: need_of_runtime_call(probe->kind));
	}
}

static bool attach_file(struct probed_process *process, struct probed_file *file)
{
	struct linker linker = { process->context->program, process->context->links, process->pid,
				 process->group->shared };

	return probed_file_attach(file, &linker, process->group->last_need);
}

bool probed_process_attach(struct probed_process *process)
{
	bool any = false;

	for (guint i = process->files->len; process->group && i--;) {
		struct probed_file *file = process->files->pdata[i];

		if (code_file_has_changed(file->code)) {
			probed_file_detach(file, process->context->links, NEED_NAMED);
			g_ptr_array_remove_index(process->files, i);
		} else {
			any |= attach_file(process, file);
		}
	}
	return any;
}

void probed_process_detach(struct probed_process *process, enum probe_need first_need)
{
	for (guint i = 0; i < process->files->len; i++)
		probed_file_detach(process->files->pdata[i], process->context->links, first_need);
}

/*
 * The address is the target's word, and a probe in the midst of an instruction changes that one.
 * It could even do so in a set-uid program, since probes outlast an exec by a moment.
 */
static bool probe_site(struct probed_process *process, struct probed_file *file, uint64_t offset,
		       const struct mark_record *mark)
{
	bool is_return = mark->kind == MARK_UNKNOWN_RETURN;
	struct found_probe site = { .offset = offset,
				    .kind = is_return ? MARK_RETURN : MARK_REGION_BEGIN,
				    .name = is_return ? NULL : "a parallel region" };

	if (!code_file_has_instruction(file->code, offset)) {
		warn_once("a place in %s is not known to start an instruction, so steps may be "
			  "missed; keep its symbols or unwind tables",
			  file->path);
		return false;
	}
	enum mark_kind call = is_return ? mark->key[0] : MARK_REGION_BEGIN;

	probed_file_add(file, &site,
			call == MARK_NAMED_BARRIER ? NEED_NAMED : need_of_runtime_call(call));
	if (!process->group->paused) /* else it goes in with the rest, at the next burst */
		attach_file(process, file);
	return probed_file_has(file, &site);
}

static void tell_site(struct probed_process *process, uint64_t address, bool probed)
{
	g_array_append_val(process->learnt, address);
	if (bpf_map_update_elem(process->context->program->sites_fd,
				&(struct learnt_site){ address, process->pid },
				&(uint32_t){ probed }, BPF_ANY))
		warn_once("the target waits at too many places, so steps are left out; profile "
			  "fewer processes at once");
}

void probed_process_learn(struct probed_process *process, struct image *image,
			  const struct mark_record *mark)
{
	uint64_t address = mark->address;

	array_each(uint64_t, known, process->learnt)
		if (*known == address || *known == ALL_OTHER_SITES)
			return;
	if (process->learnt->len >= MAX_LEARNT_SITES) {
		warn_once("a process waits at over %d places; the rest are seen only in part",
			  MAX_LEARNT_SITES);
		tell_site(process, ALL_OTHER_SITES, false);
		return;
	}
	struct mapping *mapping = image_find(image, address, (int64_t)mark->header.time_ns);

	/* Its library may have been unloaded since. If that comes back, BPF will ask again. */
	if (mapping != image_find(image, address, now_ns()))
		return;
	if (!mapping || !image_file(image, mapping)) {
		tell_site(process, address, false);
		return;
	}
	struct probed_file *file = file_of(process, image, mapping);

	if (file)
		tell_site(process, address,
			  probe_site(process, file, address - mapping->start + mapping->file_offset,
				     mark));
}

void probed_process_unlearn(struct probed_process *process, uint64_t start, uint64_t length_bytes)
{
	for (guint i = 0; i < process->files->len; i++) {
		struct probed_file *file = process->files->pdata[i];

		if (file->mapped_at - start < length_bytes)
			file->mapped_at = 0;
	}
	for (guint i = process->learnt->len; i--;) {
		uint64_t address = g_array_index(process->learnt, uint64_t, i);

		if (address - start >= length_bytes)
			continue;
		forget_site(process, address);
		g_array_remove_index_fast(process->learnt, i);
	}
}
