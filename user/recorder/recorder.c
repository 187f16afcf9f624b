#include "recorder/recorder.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "probes/runtimes.h"
#include "recorder/counters.h"
#include "steps/steps.h"
#include "steps/windows.h"

/* A kill loses what is not committed. */
#define COMMIT_GAP_NS (500 * NS_PER_MS)

/* A record is stamped a moment before it shows in its ring, and its writer may be preempted. */
#define ORDERING_SLACK_NS (50 * NS_PER_MS)

#define FORGET_LAG_NS NS_PER_S

struct thread {
	int64_t id;
	struct thread_row row;
	char name[NAME_BYTES + 1];
	int64_t named_ns;  /* of the latest record that has told us its name */
	int64_t missed_ns; /* when it was found gone, with its last times yet to come; or 0 */
	struct times_written written;
	struct sample_row last[THREAD_BLOCKED + 1]; /* in each state */
	bool in_runtime[THREAD_BLOCKED + 1];	    /* as a master between regions, by that stack */
};

/* Times, marks and annotations wait here until they can be put in order. */
union event {
	struct record_header header;
	struct times_record times;
	struct mark_record mark;
	struct annotation_record annotation;
};

struct recorder {
	struct recorder_options options;
	const struct run *run;
	struct sink sink;
	struct steps *steps;
	GHashTable *threads;
	GArray *events;
	struct counters counters;
	struct progress progress;
	int64_t committed_ns;
	uint32_t lost_ends;
};

struct recorder *recorder_create(const struct recorder_options *options, struct writer *writer,
				 const struct run *run)
{
	struct recorder *recorder = g_new0(struct recorder, 1);

	recorder->options = *options;
	recorder->run = run;
	recorder->sink.writer = writer;
	recorder->sink.stacks = stacks_create(options->processes, &options->stacks);
	recorder->steps = steps_create(&recorder->sink, options->named_source, options->step_name);
	recorder->threads = keyed_table(g_free);
	recorder->events = g_array_new(false, false, sizeof(union event));
	recorder->counters.cpus = array_of(struct cpu_state);
	recorder->committed_ns = run->start_ns;
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	steps_destroy(recorder->steps);
	stacks_destroy(recorder->sink.stacks);
	g_hash_table_unref(recorder->threads);
	g_array_unref(recorder->events);
	g_array_unref(recorder->counters.cpus);
	g_free(recorder);
}

/* Writes the thread's row if it is new, or has changed. */
static struct thread *see_thread(struct recorder *recorder, const struct who *who, int64_t time_ns)
{
	struct thread *thread = keyed_get(recorder->threads, who->serial, sizeof(*thread));
	struct thread_row *row = &thread->row;
	bool renamed = time_ns >= thread->named_ns &&
		       (strncmp(thread->name, who->name, NAME_BYTES) != 0 || row->tid != who->tid);

	if (!row->id || renamed) {
		memcpy(thread->name, who->name, NAME_BYTES);
		*row = (struct thread_row){ who->serial, who->pid, who->tid, thread->name,
					    .start_ns = row->id ? row->start_ns : time_ns };
		writer_thread(recorder->sink.writer, row);
	}
	thread->named_ns = MAX(thread->named_ns, time_ns);
	return thread;
}

static struct stack trim_if_full(const struct recorder *recorder, struct stack stack)
{
	struct extent extent = writer_extent(recorder->sink.writer);

	if (stack.count <= 1 || limits_allow_callers(recorder->options.limits, &extent))
		return stack;
	warn_once("there are too many distinct stacks, so from here on only their leaves are kept; "
		  "use --every to make shorter recordings");
	return (struct stack){ stack.frames + stack.count - 1, 1, false };
}

static void take_sample(struct recorder *recorder, const struct sample_record *sample)
{
	struct thread *thread = see_thread(recorder, &sample->who, (int64_t)sample->header.time_ns);
	enum thread_state state = MIN(sample->state, THREAD_BLOCKED);
	struct sample_row *last = &thread->last[state];
	struct sample_row row = { .time_ns = (int64_t)sample->header.time_ns,
				  .round = (int64_t)sample->round,
				  .step = NO_STEP,
				  .thread = sample->who.serial,
				  .cpu = sample->who.cpu,
				  .stack = last->stack,
				  .weight = sample->weight,
				  .state = sample->state,
				  .dealt = sample->flags & SAMPLE_DEALT,
				  .whole = last->whole };

	if (!(sample->flags & SAMPLE_SAME_STACK) || !row.stack) {
		struct stack stack =
			trim_if_full(recorder, stacks_resolve(recorder->sink.stacks, sample));
		char name[NAME_BYTES + 1] = { 0 };

		thread->in_runtime[state] = sample->flags & SAMPLE_BETWEEN_REGIONS &&
					    is_in_openmp_runtime(stack.frames, stack.count);
		row.whole = stack.whole && !(sample->flags & SAMPLE_SAME_STACK);
		row.stack = writer_stack(recorder->sink.writer,
					 memcpy(name, sample->who.name, NAME_BYTES), stack.frames,
					 stack.count, row.whole);
	}
	row.waiting = sample->flags & SAMPLE_WAITING || thread->in_runtime[state];
	writer_sample(recorder->sink.writer, &row);
	*last = row;
	if (sample->state != THREAD_ON_CPU)
		return;
	recorder->progress.kept++;
	recorder->progress.whole += row.whole;
	if (recorder->options.probes)
		probes_follow(recorder->options.probes, sample->who.pid);
}

static void end_thread(struct recorder *recorder, struct thread *thread, int64_t time_ns)
{
	thread->row.end_ns = time_ns;
	writer_thread(recorder->sink.writer, &thread->row);
	steps_end_thread(recorder->steps, thread->id);
}

static void take_times(struct recorder *recorder, const struct times_record *times)
{
	int64_t time_ns = (int64_t)times->header.time_ns;
	struct thread *thread = see_thread(recorder, &times->who, time_ns);

	windows_add(&recorder->sink, recorder->run, &thread->written, times);
	if (times->reason != TIMES_LAST)
		return;
	end_thread(recorder, thread, time_ns);
	keyed_remove(recorder->threads, thread->id);
}

static void hold_event(struct recorder *recorder, const struct record_header *record)
{
	struct probes *probes = recorder->options.probes;
	union event event;

	memcpy(&event, record, MIN(record->size_bytes, sizeof(event)));
	g_array_append_val(recorder->events, event);
	if (probes && record->kind == RECORD_MARK) {
		probes_see_mark(probes, recorder->sink.stacks, &event.mark);
	} else if (record->kind == RECORD_TIMES && event.times.reason == TIMES_FIRST) {
		see_thread(recorder, &event.times.who, (int64_t)record->time_ns);
		if (probes && recorder->options.probe_idle_processes)
			probes_follow(probes, event.times.who.pid);
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const union event *)a)->header.time_ns,
		       ((const union event *)b)->header.time_ns);
}

static void take_events(struct recorder *recorder, int64_t until_ns)
{
	guint taken = 0;

	g_array_sort(recorder->events, by_time);
	array_each(union event, event, recorder->events) {
		if ((int64_t)event->header.time_ns > until_ns)
			break;
		if (event->header.kind == RECORD_TIMES)
			take_times(recorder, &event->times);
		else if (event->header.kind == RECORD_ANNOTATION)
			steps_annotate(recorder->steps, &event->annotation);
		else
			steps_add(recorder->steps, &event->mark);
		taken++;
	}
	if (taken)
		g_array_remove_range(recorder->events, 0, taken);
}

static void take_sideband(struct recorder *recorder, const struct batch *batch)
{
	for (const struct record_header *record = NULL;
	     (record = record_after(batch->sideband, record));) {
		processes_apply(recorder->options.processes, record);
		if (recorder->options.probes)
			probes_see_sideband(recorder->options.probes, record);
		if (record->kind == RECORD_SIDEBAND_LOST)
			writer_count(recorder->sink.writer, batch->drained_ns,
				     COUNTER_LOST_MAPPINGS, 1);
	}
}

/* A thread whose last times were lost would seem to sleep for ever, and keep its team waiting. */
static void end_missing_threads(struct recorder *recorder, const struct batch *batch)
{
	bool any_lost = batch->lost_ends != recorder->lost_ends;

	recorder->lost_ends = batch->lost_ends;
	table_each(struct thread, thread, recorder->threads) {
		if (any_lost && !thread->missed_ns &&
		    tgkill((pid_t)thread->row.pid, (pid_t)thread->row.tid, 0) && errno == ESRCH)
			thread->missed_ns = batch->drained_ns;
		/* Until then, its last times may be on their way after all. */
		if (thread->missed_ns &&
		    (batch->last || batch->drained_ns > thread->missed_ns + FORGET_LAG_NS)) {
			end_thread(recorder, thread, thread->named_ns);
			g_hash_table_iter_remove(&thread_iter);
		}
	}
}

static bool commit(struct recorder *recorder, const struct batch *batch, GError **error)
{
	struct writer *writer = recorder->sink.writer;
	int64_t time_ns = batch->drained_ns;

	end_missing_threads(recorder, batch);
	counters_write(&recorder->counters, writer, batch);
	writer_count(writer, time_ns, COUNTER_STEPS_LEFT_OUT, recorder->sink.steps_left_out);
	writer_count(writer, time_ns, COUNTER_FRAGMENT_MARKS_SKIPPED,
		     recorder->sink.fragment_marks_skipped);
	writer_count(writer, time_ns, COUNTER_READINGS_SKIPPED, recorder->sink.readings_skipped);
	recorder->sink.steps_left_out = 0;
	recorder->sink.fragment_marks_skipped = recorder->sink.readings_skipped = 0;
	if (recorder->options.probes)
		writer_count(writer, time_ns, COUNTER_UNPROBED_NS,
			     probes_take_unprobed_ns(recorder->options.probes));
	recorder->committed_ns = time_ns;
	processes_forget_before(recorder->options.processes, time_ns - FORGET_LAG_NS);
	return (batch->last ? writer_finish : writer_commit)(writer, time_ns, error);
}

bool recorder_take(struct recorder *recorder, const struct batch *batch, bool commit_now,
		   GError **error)
{
	const struct record_header *record = NULL;

	counters_see_batch(&recorder->counters, batch);
	/* Probes first: the target is waiting for them, while samples can wait for us. */
	take_sideband(recorder, batch);
	python_finder_take(recorder->options.python, batch);
	while ((record = record_after(batch->records, record)))
		if (record->kind == RECORD_TIMES || record->kind == RECORD_MARK ||
		    record->kind == RECORD_ANNOTATION)
			hold_event(recorder, record);
	if (recorder->options.probes && !batch->last)
		probes_update(recorder->options.probes);
	while ((record = record_after(batch->records, record)))
		if (record->kind == RECORD_SAMPLE)
			take_sample(recorder, (const void *)record);

	take_events(recorder, batch->last ? INT64_MAX : batch->drained_ns - ORDERING_SLACK_NS);
	if (batch->last)
		steps_finish(recorder->steps);
	if (batch->last || commit_now ||
	    batch->drained_ns >= recorder->committed_ns + COMMIT_GAP_NS)
		return commit(recorder, batch, error);
	return true;
}

bool recorder_is_full(const struct recorder *recorder)
{
	struct extent extent = writer_extent(recorder->sink.writer);

	extent.windows =
		(recorder->committed_ns - recorder->run->start_ns) / recorder->run->window_ns;
	return limits_are_reached(recorder->options.limits, &extent);
}

bool recorder_switch(struct recorder *recorder, struct writer *next, GError **error)
{
	struct writer *old = recorder->sink.writer;

	table_each(struct thread, thread, recorder->threads) {
		writer_thread(next, &thread->row);
		for (int state = THREAD_RUNNABLE; state <= THREAD_BLOCKED; state++)
			if (thread->last[state].stack)
				thread->last[state].stack =
					writer_copy_stack(next, old, thread->last[state].stack);
	}
	recorder->sink.writer = next;
	steps_forget_teams(recorder->steps);
	return writer_finish(old, recorder->committed_ns, error);
}

void recorder_prune(struct recorder *recorder)
{
	table_each(struct thread, thread, recorder->threads)
		for (int state = THREAD_RUNNABLE; state <= THREAD_BLOCKED; state++)
			if (thread->last[state].time_ns < recorder->run->start_ns)
				thread->last[state].stack = 0;
	steps_forget_teams(recorder->steps);
	writer_prune(recorder->sink.writer, recorder->run);
}

int64_t recorder_committed_ns(const struct recorder *recorder)
{
	return recorder->committed_ns;
}

struct progress recorder_progress(const struct recorder *recorder)
{
	struct progress progress = recorder->progress;

	progress.lost = recorder->counters.lost;
	progress.running_ns = recorder->counters.running_ns;
	progress.own_cpu_ns = recorder->counters.own_cpu_ns;
	progress.threads = g_hash_table_size(recorder->threads);
	return progress;
}
