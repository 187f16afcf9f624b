#include "probes/probes.h"

#include <errno.h>
#include <signal.h>

#include "probes/probed_process.h"
#include "sources/bpf/programs.h"
#include "sources/bpf/source.h"
#include "sources/sideband.h"

#define MAX_SEARCHED_FILES 8192
#define SWEEP_GAP_NS NS_PER_S

struct probes {
	struct probe_context context;
	struct probe_budget budget;
	struct processes *processes;
	GPtrArray *wanted;
	GHashTable *followed; /* of struct probed_process */
	GHashTable *searched; /* of struct file_probes */
	bool changed;
	int64_t swept_ns;
	int64_t counted_until_ns;
	int64_t unprobed_ns;
};

static void destroy_searched(void *found)
{
	g_array_unref(((struct file_probes *)found)->probes);
	g_array_unref(((struct file_probes *)found)->called);
	g_free(found);
}

struct probes *probes_create(const struct capture *capture, struct processes *processes,
			     GPtrArray *wanted)
{
	const struct programs *programs = bpf_source_programs(capture);

	if (!programs)
		return NULL;
	const struct probe_program *program = &programs->probes;
	struct probes *probes = g_new(struct probes, 1);

	*probes = (struct probes){ .context = { .program = program,
						.links = links_create(),
						.code_files = code_files_create(),
						.groups = keyed_table(g_free) },
				   .processes = processes,
				   .wanted = wanted,
				   .followed = keyed_table(probed_process_destroy),
				   .searched = keyed_table(destroy_searched) };
	probe_budget_init(&probes->budget, program);
	return probes;
}

void probes_destroy(struct probes *probes)
{
	g_hash_table_unref(probes->followed);
	g_hash_table_unref(probes->searched);
	g_hash_table_unref(probes->context.groups);
	g_hash_table_unref(probes->context.code_files);
	probe_budget_clear(&probes->budget, probes->context.links);
	links_destroy(probes->context.links);
	g_free(probes);
}

void probes_follow(struct probes *probes, uint32_t pid)
{
	if (!pid)
		return;
	struct probed_process *process = keyed_get(probes->followed, pid, sizeof(*process));

	if (process->files)
		return;
	probed_process_init(process, &probes->context);
	probes->changed = true;
}

void probes_see_sideband(struct probes *probes, const struct record_header *record)
{
	uint32_t pid = ((const struct process_record *)(const void *)record)->pid;
	struct probed_process *process = keyed_find(probes->followed, pid);

	if (!process)
		return;
	if (record->kind == RECORD_MAP) {
		const struct map_record *map = (const void *)record;

		probed_process_unlearn(process, map->start, map->length_bytes);
		process->has_new_files |= map->inode || map->build_id_bytes;
		probes->changed |= process->has_new_files;
	} else if (record->kind == RECORD_EXEC) {
		keyed_remove(probes->followed, pid);
		probes_follow(probes, pid);
	}
}

void probes_see_mark(struct probes *probes, const struct mark_record *mark)
{
	struct probed_process *process = keyed_find(probes->followed, mark->who.pid);
	bool is_shared_barrier = mark->kind == MARK_PTHREAD_BARRIER && !mark->key[1];

	probes->budget.marks++;
	if (!process || !process->group)
		return;
	group_see_mark(process->group, mark->kind);
	if (is_shared_barrier) {
		probed_process_join(process, GROUP_OF_ALL_WHO_MEET);
		probes->changed |= process->has_new_files;
	} else if (mark->kind == MARK_FORK_GNU || mark->kind == MARK_FORK_LLVM ||
		   mark->kind == MARK_UNKNOWN_RETURN) {
		struct image *image = processes_image(probes->processes, mark->who.pid,
						      (int64_t)mark->header.time_ns);

		if (image)
			probed_process_learn(process, image, mark);
	}
}

void probes_see_annotation(struct probes *probes)
{
	probes->budget.marks++;
}

static const struct file_probes *searched(struct probes *probes, struct mapped_file *file)
{
	struct file_probes *found =
		keyed_get(probes->searched, mapped_file_id(file), sizeof(*found));

	if (!found->probes)
		search_file(mapped_file_fd(file), mapped_file_path(file), probes->wanted, found);
	return found;
}

/* Where Fortran's own entries are probed, what the binding calls for them would only cost hits. */
static GHashTable *calls_of(struct probes *probes, struct image *image)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	GHashTable *called = g_hash_table_new(NULL, NULL);
	bool from_fortran = false;
	struct mapping *mapping;

	for (size_t i = 0; image && (mapping = image_mapping(image, i)); i++) {
		if (!image_file(image, mapping))
			continue;
		const struct file_probes *file = searched(probes, image_file(image, mapping));

		g_ptr_array_add(files, (void *)file);
		from_fortran |= file->calls_from_fortran && !file->is_fortran_binding;
	}
	for (guint i = 0; i < files->len; i++) {
		const struct file_probes *file = files->pdata[i];

		if (!from_fortran || !file->is_fortran_binding)
			array_each(int, id, file->called)
				g_hash_table_add(called, GINT_TO_POINTER(*id));
	}
	return called;
}

/* A runtime's function is probed only if some file calls it: every process has a libc. */
static void search_process(struct probes *probes, struct probed_process *process)
{
	struct image *image = processes_image(probes->processes, process->pid, now_ns());
	g_autoptr(GArray) needed = array_of(struct found_probe);
	g_autoptr(GHashTable) called = calls_of(probes, image);
	struct mapping *mapping;

	for (size_t i = 0; image && (mapping = image_mapping(image, i)); i++) {
		struct mapped_file *file = image_file(image, mapping);

		if (!file)
			continue;
		const GArray *candidates = searched(probes, file)->probes;

		g_array_set_size(needed, 0);
		array_each(struct found_probe, found, candidates)
			if (found->runtime_call == NO_RUNTIME_CALL ||
			    g_hash_table_contains(called, GINT_TO_POINTER(found->runtime_call)))
				g_array_append_val(needed, *found);
		probed_process_add(process, image, mapping, needed);
	}
}

static gboolean has_ended(void *process, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
	return kill((pid_t)((struct probed_process *)process)->pid, 0) && errno == ESRCH;
}

/* The time in which any group's probes were out. */
static void count_unprobed(struct probes *probes)
{
	int64_t time_ns = now_ns(), from_ns = time_ns;

	table_each(struct group, group, probes->context.groups)
		if (group->shared->paused_ns)
			from_ns = MIN(from_ns, (int64_t)group->shared->paused_ns);
	probes->unprobed_ns += time_ns - MAX(from_ns, probes->counted_until_ns);
	probes->counted_until_ns = time_ns;
}

static void detach_group(struct probes *probes, const struct group *group,
			 enum probe_need first_need)
{
	table_each(struct probed_process, process, probes->followed)
		if (process->group == group)
			probed_process_detach(process, first_need);
}

static void thin_out_group(struct probes *probes, struct group *group)
{
	if (group_has_teams_of_one(group)) {
		detach_group(probes, group, NEED_OF_OPENMP);
		group->last_need = NEED_OF_RUNTIME;
	}
	if (group->shared->paused_ns && !group->paused) {
		detach_group(probes, group, NEED_NAMED);
		group_pause(group);
	}
}

static void resume_group(struct probes *probes, struct group *group)
{
	table_each(struct probed_process, process, probes->followed)
		if (process->group == group)
			probed_process_attach(process);
	count_unprobed(probes);
	group_resume(group, &probes->budget);
}

static void search_new_files(struct probes *probes)
{
	if (g_hash_table_size(probes->searched) > MAX_SEARCHED_FILES)
		g_hash_table_remove_all(probes->searched);
	table_each(struct probed_process, process, probes->followed) {
		if (!process->has_new_files)
			continue;
		process->missed_a_file = false;
		search_process(probes, process);
		process->has_new_files = false;
		if (process->group && !process->group->paused && probed_process_attach(process))
			group_void_steps(process->group, probes->context.program);
	}
	probes->changed = false;
}

/* Drops the processes that have ended, and tries again where a file could not be had. */
static void sweep(struct probes *probes)
{
	g_hash_table_foreach_remove(probes->followed, has_ended, NULL);
	table_each(struct probed_process, process, probes->followed) {
		process->has_new_files |= process->missed_a_file;
		probes->changed |= process->has_new_files;
	}
	probes->swept_ns = now_ns();
}

void probes_update(struct probes *probes)
{
	count_unprobed(probes);
	table_each(struct group, group, probes->context.groups)
		thin_out_group(probes, group);
	probe_budget_update(&probes->budget);
	if (probes->changed || now_ns() >= probes->swept_ns + SWEEP_GAP_NS)
		sweep(probes);
	if (probes->changed)
		search_new_files(probes);
	/* Else the old probes and the new would each send the mark. */
	if (links_are_closing(probes->context.links))
		return;
	table_each(struct group, group, probes->context.groups)
		if (group->paused && group_may_resume(group, &probes->budget))
			resume_group(probes, group);
}

int64_t probes_take_unprobed_ns(struct probes *probes)
{
	count_unprobed(probes);
	int64_t unprobed_ns = probes->unprobed_ns;

	probes->unprobed_ns = 0;
	return unprobed_ns;
}
