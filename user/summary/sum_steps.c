/* Sums all steps: a map over ranges of steps on worker threads, and then a sum. */
#include "summary/analysis.h"

#define STEPS_PER_RANGE 64
#define MIN_RANGES_PER_THREAD 16

/*
 * A site is a serial section if all but one worker are idle in this share of its steps. With fewer,
 * those are its slow steps. It is the site that is judged, since a single step is easily disturbed.
 */
#define SERIAL_SHARE 0.25

struct gatherer {
	struct analysis *analysis;
	size_t first, end; /* the steps that the blocks divide */
	size_t *next_turn; /* shared */
	size_t steps_seen;
	struct reader **readers;
	struct step_sums step_sums;
	GThread *thread;
};

static void add_step(void *context, size_t index, struct share *shares, size_t count)
{
	struct gatherer *gatherer = context;
	struct analysis *analysis = gatherer->analysis;
	int block = (int)((index - gatherer->first) * BLOCKS / (gatherer->end - gatherer->first));

	if (analysis_covers(analysis, timeline_step(analysis->timeline, index)))
		step_sums_add_step(&gatherer->step_sums, analysis->timeline, index, block, shares,
				   count, &analysis->outcomes[index]);
}

/* Ranges take their turns in bit-reversed order, so that however few are done span the run. */
static void *gather_ranges(void *context)
{
	struct gatherer *gatherer = context;
	guint bits = g_bit_storage((gatherer->end - gatherer->first) / STEPS_PER_RANGE);
	size_t turn;

	while ((turn = __atomic_fetch_add(gatherer->next_turn, 1, __ATOMIC_RELAXED)) >> bits == 0 &&
	       (turn == 0 || now_ns() < gatherer->analysis->stop_ns)) {
		size_t range = 0;

		for (guint bit = 0; bit < bits; bit++)
			range = range << 1 | (turn >> bit & 1);
		size_t first = MIN(gatherer->first + range * STEPS_PER_RANGE, gatherer->end);
		size_t end = MIN(first + STEPS_PER_RANGE, gatherer->end);

		timeline_scan(gatherer->analysis->job, gatherer->readers, first, end, add_step,
			      gatherer);
		gatherer->steps_seen += end - first;
	}
	return NULL;
}

/* A helper that cannot have its own connections just leaves the work to the others. */
static void start_helper(struct gatherer *helper)
{
	const struct job *job = helper->analysis->job;

	helper->readers = g_new0(struct reader *, job->hosts);
	for (uint32_t host = 0; host < job->hosts; host++) {
		helper->readers[host] = reader_open(job->readers[host]->path, NULL);
		if (!helper->readers[host] ||
		    !g_str_equal(helper->readers[host]->run.id, job_run(job, host)->id))
			return;
		if (job->readers[host]->narrowed)
			reader_narrow(helper->readers[host], job_run(job, host)->start_ns,
				      job_run(job, host)->end_ns);
	}
	helper->thread = g_thread_new("cprof-bpf", gather_ranges, helper);
}

static void finish_helper(struct gatherer *helper)
{
	const struct job *job = helper->analysis->job;

	g_clear_pointer(&helper->thread, g_thread_join);
	for (uint32_t host = 0; host < job->hosts && helper->readers[host]; host++) {
		if (!job->readers[host]->error)
			job->readers[host]->error = g_steal_pointer(&helper->readers[host]->error);
		reader_close(helper->readers[host]);
	}
	g_free(helper->readers);
}

static void set_serial_aside(struct analysis *analysis)
{
	const struct timeline *timeline = analysis->timeline;
	g_autofree int64_t *idle_steps = g_new0(int64_t, timeline->sites->len);
	g_autofree int64_t *steps = g_new0(int64_t, timeline->sites->len);
	g_autoptr(GPtrArray) solo_sums = g_ptr_array_new();

	for (guint i = 0; i < timeline->steps->len; i++) {
		idle_steps[timeline_step(timeline, i)->site] += analysis->outcomes[i].others_idle;
		steps[timeline_step(timeline, i)->site] += analysis->outcomes[i].workers > 0;
	}
	for (guint site = 0; site < timeline->sites->len; site++)
		analysis->serial_sites[site] =
			(double)idle_steps[site] >= SERIAL_SHARE * (double)steps[site];
	table_each(struct site_sums, at_site, analysis->step_sums.by_site)
		if (site_sums_is_solo(at_site) && !analysis->serial_sites[site_sums_site(at_site)])
			g_ptr_array_add(solo_sums, at_site);
	for (guint i = 0; i < solo_sums->len; i++) {
		struct site_sums *solo = solo_sums->pdata[i];
		int64_t key = site_sums_key(site_sums_site(solo), false, site_sums_kind(solo),
					    site_sums_who(solo));

		site_sums_add(keyed_get(analysis->step_sums.by_site, key, sizeof(*solo)), solo);
		keyed_remove(analysis->step_sums.by_site, solo->key);
	}
}

void sum_steps(struct analysis *analysis, int threads)
{
	const struct timeline *timeline = analysis->timeline;
	size_t first = timeline->steps->len, end = 0;

	for (size_t i = 0; i < timeline->steps->len; i++) {
		const struct step *step = timeline_step(timeline, i);

		if (!analysis->selection->steps ||
		    (step_is_main(timeline, step) && analysis_covers(analysis, step))) {
			first = MIN(first, i);
			end = i + 1;
		}
	}
	first = MIN(first, end);
	size_t next_turn = 0, steps_seen = 0, ranges = (end - first) / STEPS_PER_RANGE;
	int count = (int)CLAMP(ranges / MIN_RANGES_PER_THREAD, 1, (size_t)MAX(threads, 1));
	g_autofree struct gatherer *gatherers = g_new(struct gatherer, count);

	for (int i = 0; i < count; i++) {
		gatherers[i] = (struct gatherer){ analysis, first, end, &next_turn,
						  .readers = analysis->job->readers };
		step_sums_init(&gatherers[i].step_sums);
		if (i > 0)
			start_helper(&gatherers[i]);
	}
	gather_ranges(&gatherers[0]);
	for (int i = 0; i < count; i++) {
		if (i > 0)
			finish_helper(&gatherers[i]);
		steps_seen += gatherers[i].steps_seen;
		step_sums_merge(&analysis->step_sums, &gatherers[i].step_sums);
		step_sums_clear(&gatherers[i].step_sums);
	}
	analysis->diagnosis->coverage.steps =
		end > first ? (double)steps_seen / (double)(end - first) : 1;
	set_serial_aside(analysis);
}
