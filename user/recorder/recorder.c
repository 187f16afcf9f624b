#include "recorder/recorder.h"

#include "recorder/counters.h"
#include "recorder/events.h"
#include "recorder/samples.h"

/* A kill loses what is not committed. */
#define COMMIT_GAP_NS (500 * NS_PER_MS)

/* A record is stamped a moment before it shows in its ring, and its writer may be preempted. */
#define ORDERING_SLACK_NS (50 * NS_PER_MS)

/* For so long, a record about a process that has ended may still come. */
#define FORGET_LAG_NS NS_PER_S

struct recorder {
	struct recorder_options options;
	struct stages stages;
	struct samples samples;
	struct events *events;
	struct counters counters;
	int64_t committed_ns;
};

struct recorder *recorder_create(const struct recorder_options *options, struct writer *writer,
				 const struct run *run)
{
	struct recorder *recorder = g_new0(struct recorder, 1);
	struct stages *stages = &recorder->stages;

	recorder->options = *options;
	stages->run = run;
	stages->runtimes = options->stacks.runtimes;
	stages->probes = options->probes;
	stages->probe_idle_processes = options->probe_idle_processes;
	stages->sink.writer = writer;
	stages->sink.stacks = stacks_create(options->processes, &options->stacks);
	stages->steps = steps_create(&stages->sink, &options->steps);
	stages->threads = threads_create(&stages->sink, stages->steps);
	recorder->samples.limits = options->limits;
	recorder->events = events_create(stages);
	counters_init(&recorder->counters);
	recorder->committed_ns = run->start_ns;
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	events_destroy(recorder->events);
	threads_destroy(recorder->stages.threads);
	steps_destroy(recorder->stages.steps);
	stacks_destroy(recorder->stages.sink.stacks);
	g_array_unref(recorder->counters.cpus);
	g_free(recorder);
}

static void take_sideband(struct recorder *recorder, const struct batch *batch)
{
	for (const struct record_header *record = NULL;
	     (record = record_after(batch->sideband, record));) {
		processes_apply(recorder->options.processes, record);
		if (recorder->options.probes)
			probes_see_sideband(recorder->options.probes, record);
		if (record->kind == RECORD_SIDEBAND_LOST)
			writer_count(recorder->stages.sink.writer, batch->drained_ns,
				     COUNTER_LOST_MAPPINGS, 1);
	}
}

static void give_name(void *writer, const struct frame *frame, const struct frame *as)
{
	writer_rename_frame(writer, frame, as);
}

static bool commit(struct recorder *recorder, const struct batch *batch, GError **error)
{
	struct sink *sink = &recorder->stages.sink;
	struct writer *writer = sink->writer;
	int64_t time_ns = batch->drained_ns;

	runtimes_name_late(recorder->stages.runtimes, give_name, writer);
	threads_end_missing(recorder->stages.threads, batch);
	counters_write(&recorder->counters, writer, batch);
	writer_count(writer, time_ns, COUNTER_STEPS_LEFT_OUT, sink->steps_left_out);
	writer_count(writer, time_ns, COUNTER_FRAGMENT_MARKS_SKIPPED, sink->fragment_marks_skipped);
	writer_count(writer, time_ns, COUNTER_READINGS_SKIPPED, sink->readings_skipped);
	sink->steps_left_out = 0;
	sink->fragment_marks_skipped = sink->readings_skipped = 0;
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
	runtimes_see_batch(recorder->stages.runtimes, batch);
	while ((record = record_after(batch->records, record)))
		events_add(recorder->events, record);
	if (recorder->options.probes && !batch->last)
		probes_update(recorder->options.probes);
	samples_take(&recorder->samples, &recorder->stages, batch);
	events_release(recorder->events,
		       batch->last ? INT64_MAX : batch->drained_ns - ORDERING_SLACK_NS);
	if (batch->last)
		steps_finish(recorder->stages.steps);
	if (batch->last || commit_now ||
	    batch->drained_ns >= recorder->committed_ns + COMMIT_GAP_NS)
		return commit(recorder, batch, error);
	return true;
}

bool recorder_is_full(const struct recorder *recorder)
{
	struct extent extent = writer_extent(recorder->stages.sink.writer);

	extent.windows = (recorder->committed_ns - recorder->stages.run->start_ns) /
			 recorder->stages.run->window_ns;
	return limits_are_reached(recorder->options.limits, &extent);
}

bool recorder_switch(struct recorder *recorder, struct writer *next, GError **error)
{
	struct writer *old = recorder->stages.sink.writer;

	threads_copy_to(recorder->stages.threads, next);
	recorder->stages.sink.writer = next;
	steps_forget_teams(recorder->stages.steps);
	return writer_finish(old, recorder->committed_ns, error);
}

void recorder_prune(struct recorder *recorder)
{
	threads_forget_stacks_before(recorder->stages.threads, recorder->stages.run->start_ns);
	steps_forget_teams(recorder->stages.steps);
	writer_prune(recorder->stages.sink.writer, recorder->stages.run);
}

int64_t recorder_committed_ns(const struct recorder *recorder)
{
	return recorder->committed_ns;
}

struct progress recorder_progress(const struct recorder *recorder)
{
	return (struct progress){
		.kept = recorder->samples.kept,
		.lost = recorder->counters.lost,
		.whole = recorder->samples.whole,
		.threads = (int64_t)threads_count(recorder->stages.threads),
		.running_ns = recorder->counters.running_ns,
		.own_cpu_ns = recorder->counters.own_cpu_ns,
	};
}
