#include "recorder/events.h"

#include "recorder/samples.h"

/* One ring's records are out of order by a few places at the most, and need no sorting. */
#define MAX_PLACES_BACK 8

struct waiting_event {
	int64_t time_ns;
	size_t at; /* in `records` */
};

/* A fast job sends tens of thousands a second, so none has an allocation of its own. */
struct events {
	struct stages *stages;
	GByteArray *records;
	GByteArray *spare; /* takes those that go on waiting */
	GArray *waiting;
	bool out_of_order;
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
				   .waiting = g_array_new(false, false,
							  sizeof(struct waiting_event)) };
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
	struct waiting_event event = { (int64_t)record->time_ns, events->records->len };
	guint place = events->waiting->len, first = place - MIN(place, MAX_PLACES_BACK);

	g_byte_array_append(events->records, (const guint8 *)record, record->size_bytes);
	g_array_set_size(events->waiting, place + 1);
	struct waiting_event *waiting = (void *)events->waiting->data;

	for (; place > first && waiting[place - 1].time_ns > event.time_ns; place--)
		waiting[place] = waiting[place - 1];
	waiting[place] = event;
	events->out_of_order |= place && waiting[place - 1].time_ns > event.time_ns;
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

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct waiting_event *)a)->time_ns,
		       ((const struct waiting_event *)b)->time_ns);
}

void events_release(struct events *events, int64_t until_ns)
{
	GByteArray *records = events->records;
	guint kept = 0;

	if (events->out_of_order)
		g_array_sort(events->waiting, by_time);
	events->out_of_order = false;
	events->records = events->spare;
	array_each(struct waiting_event, event, events->waiting) {
		const struct record_header *record = (const void *)(records->data + event->at);

		if (event->time_ns <= until_ns) {
			kinds[record->kind].in_order(events->stages, record);
			continue;
		}
		g_array_index(events->waiting, struct waiting_event, kept++) =
			(struct waiting_event){ event->time_ns, events->records->len };
		g_byte_array_append(events->records, (const guint8 *)record, record->size_bytes);
	}
	g_array_set_size(events->waiting, kept);
	events->spare = g_byte_array_set_size(records, 0);
}
