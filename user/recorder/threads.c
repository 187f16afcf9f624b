#include "recorder/threads.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "process/allowance.h"
#include "process/ranks.h"

/* For so long, the last record of a thread that is gone may be on its way after all. */
#define LAST_RECORD_WAIT_NS NS_PER_S

/* Finding a quota takes a dozen files, so a process's threads share the answer for so long. */
#define QUOTA_KEPT_NS (2 * NS_PER_S)

/* A process takes its new name a moment before its new environment. */
#define LOOKS_FOR_RANK 2

/* A runtime that is starting may not know its threads yet. */
#define LOOKS_FOR_NAME 8
#define NAME_LOOK_GAP_NS (50 * NS_PER_MS)

struct process_quota {
	int64_t pid;
	struct quota quota;
};

struct missing_thread {
	int64_t id;
	int64_t missed_ns;
};

struct threads {
	struct sink *sink;
	struct steps *steps;
	GHashTable *by_id;
	GArray *missing; /* oldest first */
	uint32_t lost_ends;
	GHashTable *quotas;
	int64_t quotas_since_ns;
};

struct threads *threads_create(struct sink *sink, struct steps *steps)
{
	struct threads *threads = g_new(struct threads, 1);

	*threads = (struct threads){ .sink = sink,
				     .steps = steps,
				     .by_id = keyed_table(g_free),
				     .quotas = keyed_table(g_free),
				     .missing = array_of(struct missing_thread) };
	return threads;
}

void threads_destroy(struct threads *threads)
{
	g_hash_table_unref(threads->by_id);
	g_hash_table_unref(threads->quotas);
	g_array_unref(threads->missing);
	g_free(threads);
}

struct thread *threads_see(struct threads *threads, const struct who *who, int64_t time_ns)
{
	struct thread *thread = keyed_get(threads->by_id, who->serial, sizeof(*thread));
	struct thread_row *row = &thread->row;
	bool renamed = time_ns >= thread->named_ns &&
		       (strncmp(thread->name, who->name, NAME_BYTES) != 0 || row->tid != who->tid);

	if (!row->id || renamed) {
		memcpy(thread->name, who->name, NAME_BYTES);
		row->start_ns = row->id ? row->start_ns : time_ns;
		row->id = who->serial;
		row->pid = who->pid;
		row->tid = who->tid;
		row->name = thread->name;
		thread->looks_for_rank = thread->looks_for_name = 0;
		writer_thread(threads->sink->writer, row);
	}
	thread->named_ns = MAX(thread->named_ns, time_ns);
	return thread;
}

void threads_see_name(struct threads *threads, struct thread *thread,
		      const struct runtimes *runtimes, const struct sample_record *sample)
{
	int64_t time_ns = (int64_t)sample->header.time_ns;

	if (thread->looks_for_name >= LOOKS_FOR_NAME ||
	    (thread->looks_for_name && time_ns < thread->looked_for_name_ns + NAME_LOOK_GAP_NS))
		return;
	const char *name = runtimes_name_thread(runtimes, sample);

	thread->looked_for_name_ns = time_ns;
	thread->looks_for_name += name ? LOOKS_FOR_NAME : 1;
	if (!name)
		return;
	g_strlcpy(thread->own_name, name, sizeof(thread->own_name));
	thread->row.name = thread->own_name;
	writer_thread(threads->sink->writer, &thread->row);
}

static struct quota find_quota(struct threads *threads, const struct thread_row *row,
			       int64_t time_ns)
{
	if (time_ns > threads->quotas_since_ns + QUOTA_KEPT_NS) {
		g_hash_table_remove_all(threads->quotas);
		threads->quotas_since_ns = time_ns;
	}
	struct process_quota *known = keyed_find(threads->quotas, row->pid);

	if (!known) {
		known = keyed_get(threads->quotas, row->pid, sizeof(*known));
		known->quota = quota_of(row->tid);
	}
	return known->quota;
}

void threads_see_allowance(struct threads *threads, struct thread *thread,
			   const struct times_record *times)
{
	const struct thread *creator = keyed_find(threads->by_id, times->creator);
	struct thread_row *row = &thread->row, before = *row;
	uint64_t throttled_ns =
		times->settled_ns[PART_THROTTLED] + times->stretch_ns[PART_THROTTLED];

	row->creator = times->creator;
	if (times->reason != TIMES_LAST)
		row->allowed_cpus = allowed_cpus_of(row->tid) ?: row->allowed_cpus;
	/* One that is gone before we can ask has most likely kept what it inherited. */
	if (!row->allowed_cpus && creator)
		row->allowed_cpus = creator->row.allowed_cpus;
	if (throttled_ns > thread->throttled_ns) {
		struct quota quota = find_quota(threads, row, (int64_t)times->header.time_ns);

		if (!quota.file && !row->quota_file && creator)
			quota = find_quota(threads, &creator->row, (int64_t)times->header.time_ns);
		if (quota.file) {
			row->quota_file = quota.file;
			row->quota_millicpus = quota.millicpus;
		}
		thread->throttled_ns = throttled_ns;
	}
	if (row->creator != before.creator || row->allowed_cpus != before.allowed_cpus ||
	    row->quota_file != before.quota_file || row->quota_millicpus != before.quota_millicpus)
		writer_thread(threads->sink->writer, row);
}

void threads_see_rank(struct threads *threads, struct thread *thread)
{
	struct thread_row *row = &thread->row;

	if ((row->creator && row->tid != row->pid) || thread->looks_for_rank++ >= LOOKS_FOR_RANK)
		return;
	const char *rank = rank_of(row->tid);

	if (!rank || rank == row->rank)
		return;
	row->rank = rank;
	writer_thread(threads->sink->writer, row);
}

void threads_end(struct threads *threads, struct thread *thread, int64_t time_ns)
{
	thread->row.end_ns = time_ns;
	writer_thread(threads->sink->writer, &thread->row);
	steps_end_thread(threads->steps, thread->id);
	keyed_remove(threads->by_id, thread->id);
}

static void find_missing(struct threads *threads, int64_t time_ns)
{
	table_each(struct thread, thread, threads->by_id) {
		struct missing_thread missing = { .id = thread->id, .missed_ns = time_ns };

		if (tgkill((pid_t)thread->row.pid, (pid_t)thread->row.tid, 0) && errno == ESRCH)
			g_array_append_val(threads->missing, missing);
	}
}

void threads_end_missing(struct threads *threads, const struct batch *batch)
{
	guint waited_for = 0;

	if (batch->lost_ends != threads->lost_ends)
		find_missing(threads, batch->drained_ns);
	threads->lost_ends = batch->lost_ends;
	array_each(struct missing_thread, missing, threads->missing) {
		if (!batch->last && batch->drained_ns <= missing->missed_ns + LAST_RECORD_WAIT_NS)
			break;
		struct thread *thread = keyed_find(threads->by_id, missing->id);

		if (thread)
			threads_end(threads, thread, thread->named_ns);
		waited_for++;
	}
	if (waited_for)
		g_array_remove_range(threads->missing, 0, waited_for);
}

void threads_copy_to(struct threads *threads, struct writer *next)
{
	table_each(struct thread, thread, threads->by_id) {
		writer_thread(next, &thread->row);
		for (int state = THREAD_RUNNABLE; state <= THREAD_BLOCKED; state++) {
			struct sample_row *last = &thread->last[state].row;

			if (last->stack)
				last->stack =
					writer_copy_stack(next, threads->sink->writer, last->stack);
		}
	}
}

void threads_forget_stacks_before(struct threads *threads, int64_t time_ns)
{
	table_each(struct thread, thread, threads->by_id)
		for (int state = THREAD_RUNNABLE; state <= THREAD_BLOCKED; state++)
			if (thread->last[state].row.time_ns < time_ns)
				thread->last[state].row.stack = 0;
}

size_t threads_count(const struct threads *threads)
{
	return g_hash_table_size(threads->by_id);
}
