#include "probes/probes.h"

#include <errno.h>
#include <signal.h>

#include "probes/probed_process.h"
#include "sources/bpf/source.h"
#include "sources/sideband.h"

#define MAX_SEARCHED_FILES 8192
#define SWEEP_GAP_NS NS_PER_S

/* If a whole burst holds fewer named steps, the barriers within them are crowding them out. */
#define MIN_NAMED_STEPS_IN_BURST 16

/* If it holds fewer arrivals for each process, it may well be shorter than a step. */
#define MIN_ARRIVALS_IN_BURST 8

struct probes {
	struct programs *programs;
	struct processes *processes;
	struct uprobes *uprobes;
	GPtrArray *wanted;
	GHashTable *followed; /* of struct probed_process */
	GHashTable *searched; /* of struct file_probes */
	bool changed;
	int64_t swept_ns;

	bool with_runtimes;
	bool has_named_steps;
	int named_steps_in_burst;
	guint arrivals_in_burst;
	bool paused;
	bool debt_forgiven;
	int64_t counted_until_ns;
	int64_t unprobed_ns;
};

static void destroy_searched(void *found)
{
	g_array_unref(((struct file_probes *)found)->probes);
	g_free(found);
}

struct probes *probes_create(const struct capture *capture, struct processes *processes,
			     GPtrArray *wanted)
{
	struct programs *programs = bpf_source_programs(capture);

	if (!programs)
		return NULL;
	struct probes *probes = g_new(struct probes, 1);

	*probes = (struct probes){ programs,
				   processes,
				   uprobes_create(programs),
				   wanted,
				   .followed = keyed_table(probed_process_destroy),
				   .searched = keyed_table(destroy_searched),
				   .with_runtimes = true };
	return probes;
}

void probes_destroy(struct probes *probes)
{
	g_hash_table_unref(probes->followed);
	g_hash_table_unref(probes->searched);
	uprobes_destroy(probes->uprobes);
	g_free(probes);
}

void probes_follow(struct probes *probes, uint32_t pid)
{
	if (!pid)
		return;
	struct probed_process *process = keyed_get(probes->followed, pid, sizeof(*process));

	if (process->files)
		return;
	probed_process_init(process, probes->programs, probes->uprobes);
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

static void pause_probes(struct probes *probes)
{
	guint probed = 0;

	if (probes->paused)
		return;
	probes->paused = true;
	probes->counted_until_ns = now_ns();
	table_each(struct probed_process, process, probes->followed) {
		probed += process->links->len > 0;
		probed_process_detach(process);
	}
	if (!probes->has_named_steps && probes->arrivals_in_burst < MIN_ARRIVALS_IN_BURST * probed)
		uprobes_lengthen_bursts(probes->uprobes);
	probes->debt_forgiven = probes->with_runtimes && probes->has_named_steps &&
				probes->named_steps_in_burst < MIN_NAMED_STEPS_IN_BURST;
	if (probes->debt_forgiven) {
		warn_once(
			"barriers come too fast to follow within the named steps, so time in them "
			"counts as work; mark arrivals with cprof_arrive() or --wait");
		probes->with_runtimes = false;
	}
	probes->named_steps_in_burst = 0;
	probes->arrivals_in_burst = 0;
}

void probes_see_mark(struct probes *probes, struct stacks *stacks, const struct mark_record *mark)
{
	bool forks = mark->kind == MARK_FORK_GNU || mark->kind == MARK_FORK_LLVM;

	probes->arrivals_in_burst += mark->kind != MARK_WAIT && mark->kind != MARK_DEPART;
	if (mark->kind == MARK_OVER_BUDGET) {
		pause_probes(probes);
	} else if (mark->kind == MARK_STEP || mark->kind == MARK_NUMBERED_STEP) {
		probes->has_named_steps = true;
		probes->named_steps_in_burst++;
	} else if (forks || mark->kind == MARK_UNKNOWN_RETURN) {
		struct probed_process *process = keyed_find(probes->followed, mark->who.pid);
		struct image *image = processes_image(probes->processes, mark->who.pid,
						      (int64_t)mark->header.time_ns);

		if (process && image)
			probed_process_learn(process, stacks, image, mark->address,
					     forks ? MARK_REGION_BEGIN : MARK_RETURN);
	}
}

static const struct file_probes *searched(struct probes *probes, struct mapped_file *file)
{
	struct file_probes *found =
		keyed_get(probes->searched, mapped_file_id(file), sizeof(*found));

	if (!found->probes)
		search_file(mapped_file_fd(file), mapped_file_path(file), probes->wanted, found);
	return found;
}

/* A runtime's function is probed only if some file calls it: every process has a libc. */
static void search_process(struct probes *probes, struct probed_process *process)
{
	struct image *image = processes_image(probes->processes, process->pid, now_ns());
	g_autoptr(GPtrArray) files = g_ptr_array_new();
	struct mapping *mapping;
	uint64_t called = 0;

	for (size_t i = 0; image && (mapping = image_mapping(image, i)); i++) {
		struct mapped_file *file = image_file(image, mapping);

		if (!file)
			continue;
		g_ptr_array_add(files, file);
		called |= searched(probes, file)->called;
	}
	for (guint i = 0; i < files->len; i++) {
		const GArray *candidates = searched(probes, files->pdata[i])->probes;

		array_each(struct found_probe, found, candidates) {
			bool optional = found->runtime_call != NO_RUNTIME_CALL;

			if (!optional || called >> found->runtime_call & 1)
				probed_process_add(process, files->pdata[i], found->probe,
						   optional);
		}
	}
}

static gboolean has_ended(void *process, G_GNUC_UNUSED void *value, G_GNUC_UNUSED void *context)
{
	return kill((pid_t)((struct probed_process *)process)->pid, 0) && errno == ESRCH;
}

static void count_unprobed(struct probes *probes)
{
	int64_t time_ns = now_ns();

	if (probes->paused)
		probes->unprobed_ns += time_ns - probes->counted_until_ns;
	probes->counted_until_ns = time_ns;
}

static bool may_resume(const struct probes *probes)
{
	return !uprobes_are_detaching(probes->uprobes) &&
	       (probes->debt_forgiven || now_ns() >= uprobes_affordable_at_ns(probes->uprobes));
}

void probes_update(struct probes *probes)
{
	bool attached = false;

	if (probes->programs->controls->probes_paused) /* should the mark that says so be lost */
		pause_probes(probes);
	if (probes->changed || now_ns() >= probes->swept_ns + SWEEP_GAP_NS) {
		g_hash_table_foreach_remove(probes->followed, has_ended, NULL);
		probes->swept_ns = now_ns();
	}
	if (probes->paused ? !may_resume(probes) : !probes->changed)
		return;
	if (g_hash_table_size(probes->searched) > MAX_SEARCHED_FILES)
		g_hash_table_remove_all(probes->searched);
	table_each(struct probed_process, process, probes->followed) {
		if (process->has_new_files)
			search_process(probes, process);
		if (process->has_new_files || probes->paused)
			attached |= probed_process_attach(process, probes->with_runtimes);
		process->has_new_files = false;
	}
	count_unprobed(probes);
	if (probes->paused)
		uprobes_resume(probes->uprobes, probes->debt_forgiven);
	else if (attached)
		uprobes_void_steps(probes->uprobes);
	probes->changed = probes->paused = false;
}

int64_t probes_take_unprobed_ns(struct probes *probes)
{
	count_unprobed(probes);
	int64_t unprobed_ns = probes->unprobed_ns;

	probes->unprobed_ns = 0;
	return unprobed_ns;
}
