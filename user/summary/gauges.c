/* Sums each gauge's readings: over the run, by step and by the thread that read it empty. */
#include "summary/analysis.h"
#include "summary/empty_gauge.h"

/* A series has up to a thousand bins, so only the first gauges get one. */
#define MAX_GAUGES_WITH_SERIES 16
#define READINGS_PER_CLOCK_READING 4096

struct reading {
	int64_t time_ns;
	int64_t value;
	int64_t step_index; /* or NO_STEP, unless it is one of the steps that the report counts */
	const struct job_thread *thread;
};

struct in_step {
	int64_t index;
	struct levels levels;
};

struct by_thread {
	int64_t index;
	struct reading last;
	int64_t last_empty_step; /* its index + 1 */
	double empty_ns;	 /* the length of the steps in which it read the gauge empty */
};

/* One name and label, on all hosts. */
struct tally {
	struct gauge gauge;
	GHashTable *steps;   /* of struct in_step */
	GHashTable *threads; /* of struct by_thread */
	GArray *spans;
};

static void destroy_tally(void *pointer)
{
	struct tally *tally = pointer;

	g_hash_table_unref(tally->steps);
	g_hash_table_unref(tally->threads);
	g_array_unref(tally->spans);
	g_free(tally);
}

static bool is_empty(int64_t value)
{
	return value <= 0;
}

static void add_levels(struct levels *into, const struct levels *from)
{
	into->min = into->readings ? MIN(into->min, from->min) : from->min;
	into->max = into->readings ? MAX(into->max, from->max) : from->max;
	into->readings += from->readings;
	into->mean += (from->mean - into->mean) * (double)from->readings / (double)into->readings;
}

static void add_reading(const struct timeline *timeline, struct tally *tally,
			const struct reading *reading)
{
	struct levels levels = { 1, reading->value, reading->value, (double)reading->value };
	struct by_thread *thread =
		keyed_get(tally->threads, reading->thread->index, sizeof(*thread));
	struct gauged_span since = { reading->time_ns - thread->last.time_ns,
				     .empty = is_empty(thread->last.value) };

	add_levels(&tally->gauge.levels, &levels);
	/* Windows are all as long, so there the wait shows in when the next reading comes. */
	if (timeline->source == SOURCE_WINDOW && thread->last.thread)
		g_array_append_val(tally->spans, since);
	thread->last = *reading;
	if (reading->step_index == NO_STEP)
		return;
	struct in_step *step = keyed_get(tally->steps, reading->step_index, sizeof(*step));

	add_levels(&step->levels, &levels);
	if (is_empty(reading->value) && thread->last_empty_step != step->index + 1) {
		thread->last_empty_step = step->index + 1;
		thread->empty_ns += (double)timeline_step(timeline, step->index)->duration_ns;
	}
}

static bool is_counted(const struct analysis *analysis, int64_t index)
{
	return index != NO_STEP && analysis->outcomes[index].seen &&
	       step_is_main(analysis->timeline, timeline_step(analysis->timeline, index));
}

static bool is_selected(const struct analysis *analysis, const struct reading *reading)
{
	const struct selection *selection = analysis->selection;

	if (!ranges_hold(selection->tids, reading->thread->row.tid))
		return false;
	if (reading->step_index == NO_STEP)
		return !selection->steps && !selection->slow_steps;
	return !selection->slow_steps ||
	       step_is_slow(analysis->timeline,
			    timeline_step(analysis->timeline, reading->step_index));
}

/* Fills `by_id` with the tallies of the host's gauges, which it adds to `tallies` if new. */
static void read_names(struct analysis *analysis, uint32_t host, GHashTable *tallies,
		       GHashTable *by_id)
{
	rows_each(gauge, row, analysis->job->readers[host], .texts = analysis->diagnosis->texts) {
		const char *name = row->name, *label = row->label;
		g_autofree char *key = g_strconcat(name, "\n", label, NULL);
		struct tally *tally = g_hash_table_lookup(tallies, key);

		if (!tally) {
			tally = g_new(struct tally, 1);
			*tally = (struct tally){
				{ name, label,
				  .worker = { .host = "", .name = "", .rank = NO_VALUE } },
				keyed_table(g_free),
				keyed_table(g_free),
				array_of(struct gauged_span)
			};
			g_hash_table_insert(tallies, g_steal_pointer(&key), tally);
		}
		g_hash_table_insert(by_id, GSIZE_TO_POINTER(row->id), tally);
	}
}

static void read_host(struct analysis *analysis, uint32_t host, GHashTable *tallies)
{
	struct reader *reader = analysis->job->readers[host];
	g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
	size_t count = 0;

	read_names(analysis, host, tallies, by_id);
	rows_each(reading, row, reader) {
		struct tally *tally = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(row->gauge));
		struct reading reading = { .time_ns = row->time_ns,
					   .value = row->value,
					   .thread = job_thread(analysis->job, host, row->thread) };
		int64_t index =
			reading.thread
				? timeline_index_of(analysis->timeline, reading.thread,
						    reader_step(reader, row->time_ns, row->step),
						    row->time_ns)
				: NO_STEP;

		if (++count % READINGS_PER_CLOCK_READING == 0 && now_ns() >= analysis->stop_ns) {
			analysis->diagnosis->coverage.complete = false;
			return;
		}
		reading.step_index = is_counted(analysis, index) ? index : NO_STEP;
		if (!tally || !reading.thread)
			reader_reject(reader, "a reading's gauge or thread is missing");
		else if (is_selected(analysis, &reading))
			add_reading(analysis->timeline, tally, &reading);
	}
}

static void count_steps(const struct timeline *timeline, struct tally *tally)
{
	struct gauge *gauge = &tally->gauge;

	table_each(struct in_step, in_step, tally->steps) {
		const struct step *step = timeline_step(timeline, in_step->index);
		struct gauged_span span = { step->duration_ns,
					    timeline_site(timeline, step->site)->median_ns,
					    is_empty(in_step->levels.min) };

		gauge->steps++;
		gauge->empty_steps += span.empty;
		gauge->slow_steps += step_is_slow(timeline, step);
		gauge->slow_empty_steps += span.empty && step_is_slow(timeline, step);
		if (timeline->source != SOURCE_WINDOW)
			g_array_append_val(tally->spans, span);
	}
	gauge->empty = ratio((double)gauge->empty_steps, (double)gauge->steps);
}

static void name_worker(const struct diagnosis *diagnosis, struct tally *tally)
{
	double most_ns = 0;

	array_each(struct thread_summary, summary, diagnosis->threads) {
		const struct by_thread *thread = keyed_find(tally->threads, summary->index);

		if (thread && thread->empty_ns > most_ns) {
			most_ns = thread->empty_ns;
			tally->gauge.worker = summary->place;
		}
	}
}

/* The counted steps fill the bins of steps.series in order. */
static void fill_series(const struct analysis *analysis, struct tally *tally)
{
	int64_t index = 0;

	array_each(struct step_bin, steps, analysis->diagnosis->steps.series) {
		struct gauge_bin bin = { 0 };

		for (int64_t left = steps->count; left; left -= is_counted(analysis, index++)) {
			const struct in_step *step = keyed_find(tally->steps, index);

			if (step) {
				add_levels(&bin.levels, &step->levels);
				bin.empty_steps += is_empty(step->levels.min);
			}
		}
		g_array_append_val(tally->gauge.series, bin);
	}
}

static int costliest_first(const void *first, const void *second)
{
	const struct gauge *a = &((const struct tally *)first)->gauge;
	const struct gauge *b = &((const struct tally *)second)->gauge;

	if (a->lost_ns != b->lost_ns)
		return COMPARE(b->lost_ns, a->lost_ns);
	return a->name != b->name ? g_strcmp0(a->name, b->name) : g_strcmp0(a->label, b->label);
}

void summarise_gauges(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	g_autoptr(GHashTable) tallies =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_tally);
	/* The time between two readings may hold a gap in the probes, or steps that are left out.
	 */
	bool comparable = analysis->timeline->source != SOURCE_WINDOW ||
			  (diagnosis->steps.seen == 1 && !analysis->selection->steps);

	for (uint32_t host = 0; host < analysis->job->hosts; host++)
		read_host(analysis, host, tallies);
	table_each(struct tally, tally, tallies) {
		count_steps(analysis->timeline, tally);
		name_worker(diagnosis, tally);
		if (comparable)
			judge_empty_gauge(&tally->gauge, tally->spans, g_hash_table_size(tallies));
	}
	g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(tallies), costliest_first);

	for (GList *item = ranked; item; item = item->next) {
		struct tally *tally = item->data;

		if (!tally->gauge.levels.readings)
			continue;
		tally->gauge.series = diagnosis_array(diagnosis, sizeof(struct gauge_bin));
		if (diagnosis->gauges->len < MAX_GAUGES_WITH_SERIES)
			fill_series(analysis, tally);
		g_array_append_val(diagnosis->gauges, tally->gauge);
	}
}
