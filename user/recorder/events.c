#include "recorder/events.h"

#include "base/ranked.h"
#include "recorder/samples.h"

/* A fast job sends tens of thousands a second, so none has an allocation of its own. */
struct events {
	struct stages *stages;
	GByteArray *records;
	GByteArray *spare; /* takes those that go on waiting */
	GArray *waiting;   /* of struct ranked: each record's time, and where it is in `records` */
};

static void see_times(struct stages *stages, const void *record)
{
	const struct times_record *times = record;

	if (times->reason != TIMES_FIRST)
		return;
	threads_see_allowance(
		stages->threads,
		threads_see(stages->threads, &times->who, (int64_t)times->header.time_ns), times);
	if (stages->probes && stages->probe_idle_processes)
		probes_follow(stages->probes, times->who.pid);
}

static void take_times(struct stages *stages, const void *record)
{
	const struct times_record *times = record;
	int64_t time_ns = (int64_t)times->header.time_ns;
	struct thread *thread = threads_see(stages->threads, &times->who, time_ns);

	if (times->reason != TIMES_FIRST)
		threads_see_allowance(stages->threads, thread, times);
	if (times->reason == TIMES_WINDOW)
		threads_see_rank(stages->threads, thread);
	windows_add(&stages->sink, stages->run, &thread->written, times);
	writer_exit(stages->sink.writer, time_ns, (int64_t)times->exit_token);
	if (times->reason != TIMES_LAST)
		return;
	samples_end_thread(stages, thread, times);
	threads_end(stages->threads, thread, time_ns);
}

static void see_mark(struct stages *stages, const void *mark)
{
	if (stages->probes)
		probes_see_mark(stages->probes, mark);
}

static void take_mark(struct stages *stages, const void *mark)
{
	steps_add(stages->steps, mark);
}

static void see_annotation(struct stages *stages, G_GNUC_UNUSED const void *annotation)
{
	if (stages->probes)
		probes_see_annotation(stages->probes);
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
	[RECORD_ANNOTATION] = { .at_once = see_annotation, .in_order = take_annotation },
};

struct events *events_create(struct stages *stages)
{
	struct events *events = g_new(struct events, 1);

	*events = (struct events){ .stages = stages,
				   .records = g_byte_array_new(),
				   .spare = g_byte_array_new(),
				   .waiting = array_of(struct ranked) };
	return events;
}

void events_destroy(struct events *events)
{
	g_byte_array_unref(events->records);
	g_byte_array_unref(events->spare);
	g_array_unref(events->waiting);
	g_free(events);
}

static void hold(struct events *events, const struct record_header *record)
{
	struct ranked event = { (int64_t)record->time_ns, .index = events->records->len };

	g_byte_array_append(events->records, (const guint8 *)record, record->size_bytes);
	g_array_append_val(events->waiting, event);
}

void events_add(struct events *events, const struct record_header *record)
{
	if (record->kind >= G_N_ELEMENTS(kinds))
		return;
	if (kinds[record->kind].at_once)
		kinds[record->kind].at_once(events->stages, record);
	if (kinds[record->kind].in_order)
		hold(events, record);
}

void events_release(struct events *events, int64_t until_ns)
{
	GByteArray *records = events->records;
	guint kept = 0;

	sort_ranked((struct ranked *)(void *)events->waiting->data, events->waiting->len);
	events->records = events->spare;
	array_each(struct ranked, event, events->waiting) {
		const struct record_header *record = (const void *)(records->data + event->index);

		if (event->number <= until_ns) {
			kinds[record->kind].in_order(events->stages, record);
			continue;
		}
		g_array_index(events->waiting, struct ranked, kept++) =
			(struct ranked){ event->number, .index = events->records->len };
		g_byte_array_append(events->records, (const guint8 *)record, record->size_bytes);
	}
	g_array_set_size(events->waiting, kept);
	events->spare = g_byte_array_set_size(records, 0);
}
