#include "recorder/events.h"

struct events {
	struct stages *stages;
	GPtrArray *waiting; /* of records */
};

static void see_times(struct stages *stages, const void *record)
{
	const struct times_record *times = record;

	if (times->reason != TIMES_FIRST)
		return;
	threads_see(stages->threads, &times->who, (int64_t)times->header.time_ns);
	if (stages->probes && stages->probe_idle_processes)
		probes_follow(stages->probes, times->who.pid);
}

static void take_times(struct stages *stages, const void *record)
{
	const struct times_record *times = record;
	int64_t time_ns = (int64_t)times->header.time_ns;
	struct thread *thread = threads_see(stages->threads, &times->who, time_ns);

	windows_add(&stages->sink, stages->run, &thread->written, times);
	if (times->reason == TIMES_LAST)
		threads_end(stages->threads, thread, time_ns);
}

static void see_mark(struct stages *stages, const void *mark)
{
	if (stages->probes)
		probes_see_mark(stages->probes, stages->sink.stacks, mark);
}

static void take_mark(struct stages *stages, const void *mark)
{
	steps_add(stages->steps, mark);
}

static void take_annotation(struct stages *stages, const void *annotation)
{
	steps_annotate(stages->steps, annotation);
}

/* A new kind of event is a row here. Either function may be NULL. */
static const struct event_kind {
	void (*at_once)(struct stages *stages, const void *record);
	void (*in_order)(struct stages *stages, const void *record);
} kinds[] = {
	[RECORD_TIMES] = { .at_once = see_times, .in_order = take_times },
	[RECORD_MARK] = { .at_once = see_mark, .in_order = take_mark },
	[RECORD_ANNOTATION] = { .in_order = take_annotation },
};

struct events *events_create(struct stages *stages)
{
	struct events *events = g_new(struct events, 1);

	events->stages = stages;
	events->waiting = g_ptr_array_new_with_free_func(g_free);
	return events;
}

void events_destroy(struct events *events)
{
	g_ptr_array_unref(events->waiting);
	g_free(events);
}

void events_add(struct events *events, const struct record_header *record)
{
	if (record->kind >= G_N_ELEMENTS(kinds))
		return;
	if (kinds[record->kind].at_once)
		kinds[record->kind].at_once(events->stages, record);
	if (kinds[record->kind].in_order)
		g_ptr_array_add(events->waiting, g_memdup2(record, record->size_bytes));
}

static int by_time(const void *a, const void *b)
{
	return COMPARE((*(struct record_header *const *)a)->time_ns,
		       (*(struct record_header *const *)b)->time_ns);
}

void events_release(struct events *events, int64_t until_ns)
{
	guint count = 0;

	g_ptr_array_sort(events->waiting, by_time);
	for (; count < events->waiting->len; count++) {
		const struct record_header *record = events->waiting->pdata[count];

		if ((int64_t)record->time_ns > until_ns)
			break;
		kinds[record->kind].in_order(events->stages, record);
	}
	if (count)
		g_ptr_array_remove_range(events->waiting, 0, count);
}
