/* Gathers the evidence: a map over ranges of steps on worker threads, and then a sum. */
#include "analysis/inquiry.h"

#define STEPS_PER_RANGE 64
#define MIN_RANGES_PER_THREAD 16

/* If fewer of a site's steps are solo, they are its slow steps rather than a serial section. */
#define SERIAL_SHARE 0.25

struct gatherer {
	struct inquiry *inquiry;
	size_t first, end; /* the steps that the blocks divide */
	size_t *next_turn; /* shared */
	size_t steps_seen;
	struct reader **readers;
	struct evidence evidence;
	GThread *thread;
};

static void add_step(void *context, size_t index, struct share *shares, size_t count)
{
	struct gatherer *gatherer = context;
	struct inquiry *inquiry = gatherer->inquiry;
	int block = (int)((index - gatherer->first) * BLOCKS / (gatherer->end - gatherer->first));

	if (inquiry_covers(inquiry, timeline_step(inquiry->timeline, index)))
		evidence_add_step(&gatherer->evidence, inquiry->timeline, index, block, shares,
				  count, &inquiry->outcomes[index]);
}

/* Ranges take their turns in bit-reversed order, so that however few are done span the run. */
static void *gather_ranges(void *context)
{
	struct gatherer *gatherer = context;
	guint bits = g_bit_storage((gatherer->end - gatherer->first) / STEPS_PER_RANGE);
	size_t turn;

	while ((turn = __atomic_fetch_add(gatherer->next_turn, 1, __ATOMIC_RELAXED)) >> bits == 0 &&
	       (turn == 0 || now_ns() < gatherer->inquiry->stop_ns)) {
		size_t range = 0;

		for (guint bit = 0; bit < bits; bit++)
			range = range << 1 | (turn >> bit & 1);
		size_t first = MIN(gatherer->first + range * STEPS_PER_RANGE, gatherer->end);
		size_t end = MIN(first + STEPS_PER_RANGE, gatherer->end);

		timeline_scan(gatherer->inquiry->job, gatherer->readers, first, end, add_step,
			      gatherer);
		gatherer->steps_seen += end - first;
	}
	return NULL;
}

/* A helper that cannot have its own connections just leaves the work to the others. */
static void start_helper(struct gatherer *helper)
{
	const struct job *job = helper->inquiry->job;

	helper->readers = g_new0(struct reader *, job->hosts);
	for (uint32_t host = 0; host < job->hosts; host++) {
		helper->readers[host] = reader_open(job->readers[host]->path, NULL);
		if (!helper->readers[host] ||
		    !g_str_equal(helper->readers[host]->run.id, job_run(job, host)->id))
			return;
	}
	helper->thread = g_thread_new("cprof-bpf", gather_ranges, helper);
}

static void finish_helper(struct gatherer *helper)
{
	const struct job *job = helper->inquiry->job;

	g_clear_pointer(&helper->thread, g_thread_join);
	for (uint32_t host = 0; host < job->hosts && helper->readers[host]; host++) {
		if (!job->readers[host]->error)
			job->readers[host]->error = g_steal_pointer(&helper->readers[host]->error);
		reader_close(helper->readers[host]);
	}
	g_free(helper->readers);
}

static void set_serial_aside(struct inquiry *inquiry)
{
	const struct timeline *timeline = inquiry->timeline;
	g_autofree int64_t *solos = g_new0(int64_t, timeline->sites->len);
	g_autofree int64_t *steps = g_new0(int64_t, timeline->sites->len);
	g_autoptr(GPtrArray) solo_suspects = g_ptr_array_new();

	for (guint i = 0; i < timeline->steps->len; i++) {
		solos[timeline_step(timeline, i)->site] += inquiry->outcomes[i].solo;
		steps[timeline_step(timeline, i)->site] += inquiry->outcomes[i].workers > 0;
	}
	for (guint site = 0; site < timeline->sites->len; site++)
		inquiry->serial_sites[site] =
			(double)solos[site] >= SERIAL_SHARE * (double)steps[site];
	table_each(struct suspect, suspect, inquiry->evidence.suspects)
		if (suspect_is_solo(suspect) && !inquiry->serial_sites[suspect_site(suspect)])
			g_ptr_array_add(solo_suspects, suspect);
	for (guint i = 0; i < solo_suspects->len; i++) {
		struct suspect *solo = solo_suspects->pdata[i];
		int64_t key = suspect_key(suspect_site(solo), false, suspect_kind(solo),
					  suspect_who(solo));

		suspect_add(keyed_get(inquiry->evidence.suspects, key, sizeof(*solo)), solo);
		keyed_remove(inquiry->evidence.suspects, solo->key);
	}
}

void gather_evidence(struct inquiry *inquiry, int threads)
{
	const struct timeline *timeline = inquiry->timeline;
	size_t first = timeline->steps->len, end = 0;

	for (size_t i = 0; i < timeline->steps->len; i++) {
		const struct step *step = timeline_step(timeline, i);

		if (!inquiry->selection->steps ||
		    (step_is_main(timeline, step) && inquiry_covers(inquiry, step))) {
			first = MIN(first, i);
			end = i + 1;
		}
	}
	first = MIN(first, end);
	size_t next_turn = 0, steps_seen = 0, ranges = (end - first) / STEPS_PER_RANGE;
	int count = (int)CLAMP(ranges / MIN_RANGES_PER_THREAD, 1, (size_t)MAX(threads, 1));
	g_autofree struct gatherer *gatherers = g_new(struct gatherer, count);

	for (int i = 0; i < count; i++) {
		gatherers[i] = (struct gatherer){ inquiry, first, end, &next_turn,
						  .readers = inquiry->job->readers };
		evidence_init(&gatherers[i].evidence);
		if (i > 0)
			start_helper(&gatherers[i]);
	}
	gather_ranges(&gatherers[0]);
	for (int i = 0; i < count; i++) {
		if (i > 0)
			finish_helper(&gatherers[i]);
		steps_seen += gatherers[i].steps_seen;
		evidence_merge(&inquiry->evidence, &gatherers[i].evidence);
		evidence_clear(&gatherers[i].evidence);
	}
	inquiry->diagnosis->coverage.steps =
		end > first ? (double)steps_seen / (double)(end - first) : 1;
	set_serial_aside(inquiry);
}
