#include "process/processes.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "process/procfs.h"

/* All that has run under one PID. */
struct process {
	int64_t pid;
	struct image *newest;
	bool may_have_ended; /* the side band does not say which thread was the last */
	int64_t gone_ns;     /* when it was found to have ended, or 0 */
};

struct processes {
	GHashTable *by_pid;
	struct files *files;
};

static void process_destroy(void *process)
{
	image_destroy(((struct process *)process)->newest);
	g_free(process);
}

struct processes *processes_create(void)
{
	struct processes *processes = g_new0(struct processes, 1);

	processes->by_pid = keyed_table(process_destroy);
	processes->files = files_create();
	return processes;
}

void processes_destroy(struct processes *processes)
{
	if (!processes)
		return;
	g_hash_table_destroy(processes->by_pid);
	files_destroy(processes->files);
	g_free(processes);
}

static struct image *begin_image(struct processes *processes, const struct lineage *lineage,
				 int64_t time_ns)
{
	struct process *process = keyed_get(processes->by_pid, lineage->pids[0], sizeof(*process));
	struct image *image = image_create(processes->files, lineage, time_ns);

	image->older = process->newest;
	if (image->older)
		image->older->has_ended = true;
	process->newest = image;
	process->gone_ns = 0;
	return image;
}

/* One that we have not heard of gets an empty image, which is filled in if a sample needs it. */
static struct process *get_process(struct processes *processes, uint32_t pid)
{
	struct process *process = keyed_get(processes->by_pid, pid, sizeof(*process));

	if (!process->newest) {
		begin_image(processes, &(struct lineage){ { pid } }, INT64_MIN)->partial = true;
		process->may_have_ended = true;
	}
	return process;
}

static struct image *image_at(const struct process *process, int64_t time_ns)
{
	struct image *image = process->newest;

	while (image->older && image->begin_ns > time_ns)
		image = image->older;
	return image;
}

static void apply_fork(struct processes *processes, const struct process_record *record)
{
	struct lineage lineage = { { record->pid } };
	struct image *parent =
		record->parent_pid ? get_process(processes, record->parent_pid)->newest : NULL;

	if (parent)
		memcpy(lineage.pids + 1, parent->lineage.pids, sizeof(lineage) - sizeof(uint32_t));
	struct image *image = begin_image(processes, &lineage, (int64_t)record->header.time_ns);

	image->forked = parent != NULL;
	image->partial = !parent || parent->partial;
	if (parent)
		image_inherit(image, parent);
}

static void distrust_all(struct processes *processes)
{
	table_each(struct process, process, processes->by_pid) {
		image_distrust(process->newest);
		process->may_have_ended = true;
	}
}

void processes_apply(struct processes *processes, const struct record_header *record)
{
	const struct process_record *event = (const void *)record;
	const struct map_record *map = (const void *)record;
	struct process *process;

	switch (record->kind) {
	case RECORD_MAP:
		if (map->pid)
			image_map(get_process(processes, map->pid)->newest, map);
		break;
	case RECORD_FORK:
		if (event->pid)
			apply_fork(processes, event);
		break;
	case RECORD_EXEC:
		if (event->pid)
			begin_image(processes, &get_process(processes, event->pid)->newest->lineage,
				    (int64_t)record->time_ns);
		break;
	case RECORD_EXIT:
		process = keyed_find(processes->by_pid, event->pid);
		if (process)
			process->may_have_ended = true;
		break;
	case RECORD_SIDEBAND_LOST:
		distrust_all(processes);
		break;
	default:
		break;
	}
}

/* Samples from just before it ended may be on their way, so it goes only a call or two later. */
static gboolean forget_process(G_GNUC_UNUSED void *key, void *value, void *time)
{
	struct process *process = value;
	int64_t time_ns = *(int64_t *)time;
	struct image *oldest = image_at(process, time_ns);

	if (process->gone_ns && process->gone_ns < time_ns)
		return true;
	if (process->may_have_ended && !process->gone_ns && kill((pid_t)process->pid, 0) != 0 &&
	    errno == ESRCH)
		process->gone_ns = now_ns();
	g_clear_pointer(&oldest->older, image_destroy);
	image_forget_before(oldest, time_ns);
	return false;
}

void processes_forget_before(struct processes *processes, int64_t time_ns)
{
	g_hash_table_foreach_remove(processes->by_pid, forget_process, &time_ns);
	files_trim(processes->files);
}

/*
 * Fills in a partial image, and says whether it is now known. The parent is asked first: a child
 * has often gone on to exec, and then its /proc describes another program.
 */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a lineage */
static bool complete(struct processes *processes, struct process *process, struct image *image,
		     int depth)
{
	if (!image->partial)
		return image->current->len > 0;
	struct process *parent = image->forked && depth < MAX_LINEAGE
					 ? keyed_find(processes->by_pid, image->lineage.pids[1])
					 : NULL;
	struct image *source = parent ? image_at(parent, image->begin_ns) : NULL;

	image->partial = false;
	if (source && source != image && source->begin_ns <= image->begin_ns &&
	    complete(processes, parent, source, depth + 1)) {
		image_inherit(image, source);
		return true;
	}
	size_t known = image->current->len;

	if (image == process->newest)
		image_read_procfs(image);
	if (!image->lineage.pids[1])
		image->lineage.pids[1] = procfs_parent(image->lineage.pids[0]);
	return image->current->len > known;
}

struct image *processes_image(struct processes *processes, uint32_t pid, int64_t time_ns)
{
	struct process *process = get_process(processes, pid);
	struct image *image = image_at(process, time_ns);

	complete(processes, process, image, 0);
	return image;
}

struct image *processes_known_image(const struct processes *processes, uint32_t pid,
				    int64_t time_ns)
{
	const struct process *process = keyed_find(processes->by_pid, pid);
	struct image *image = process ? image_at(process, time_ns) : NULL;

	return image && !image->partial ? image : NULL;
}
