#include "stragglers/candidates.h"

#include <math.h>

#include "base/quantile.h"
#include "stragglers/drift.h"
#include "summary/significance.h"

/* Less lateness than this, of the step at one site and of the job in all, is not worth a word. */
#define MIN_LATE_SHARE 0.05
#define MIN_JOB_SHARE 0.02

/*
 * A drift that is as slow as the run is long shows little of itself in the run, and passes any
 * test too often. So the more the workers' lateness drifts, the larger it must be: by up to this
 * share of the others' work. `make statistics` shows the effect.
 */
#define DRIFT_ALLOWANCE 0.047

/* The chance of naming anyone in a healthy job, spread over all who are tested. */
#define FALSE_ALARM_CHANCE 0.01
#define MIN_BLOCKS 5

/*
 * Likewise for steady lateness, which must be large as well. The two together give under 1%, unless
 * the drift is slow. More peers make the test keener, which pays for a smaller chance against that.
 */
#define STEADY_CHANCE_OF_TWO 0.03
#define LEAST_STEADY_CHANCE 0.005

/* These signs need no steadiness, so a hiccup of the machine must not be enough for them. */
#define MIN_RARE_GAIN 0.05
#define MIN_DISTURBED_GAIN 0.10
#define MIN_DISTURBED_STEPS 3

/*
 * A load or a hypervisor never treats two CPUs quite alike. One stands out if it loses this many
 * times what its peers do; more where no test shows that the difference is steady.
 */
#define STANDS_OUT_FACTOR 1.5
#define UNSTEADY_FACTOR 3

/* An excess holds the job back if half of it shows as lateness, or a quarter could be saved. */
#define SHOWING_SHARE 0.5
#define SAVED_SHARE 0.25

/* One thread, core or host, at all the sites of one source. */
struct source_sums {
	struct site_sums sums; /* its key has the source in place of a site */
	int64_t job_ns;	       /* this and the next two also count serial sections */
	int64_t part_ns[PART_COUNT];
	int64_t usual_ns[PART_COUNT];
	GPtrArray *by_site;
};

/* All of one kind, at one site or in one source. */
struct peers {
	int64_t key;
	GPtrArray *members;		  /* of struct site_sums */
	double typical[PART_COUNT];	  /* excess, as a share of the steps */
	int64_t slow_steps[PART_COUNT];	  /* that each part was at fault for */
	struct drift *drifts[PART_COUNT]; /* made when first needed */
};

#define MILLION 1e6

struct search {
	const struct analysis *analysis;
	GHashTable *by_source;
	GHashTable *site_peers;
	GHashTable *source_peers;
	GArray *candidates;
};

static void destroy_source_sums(void *whole)
{
	g_ptr_array_unref(((struct source_sums *)whole)->by_site);
	g_free(whole);
}

static void destroy_peers(void *peers)
{
	g_ptr_array_unref(((struct peers *)peers)->members);
	for (int part = 0; part < PART_COUNT; part++)
		g_free(((struct peers *)peers)->drifts[part]);
	g_free(peers);
}

/* Steps count without the time that was taken from them, lest a load make every excess look small.
 */
static double excess_share(const struct site_sums *sums, enum part part)
{
	return ratio((double)sums->by_part[part].all.excess_ns, (double)sums->own_span_ns);
}

/* In proportion to its own work. */
static double taken_share(const struct site_sums *sums, enum part part)
{
	return ratio((double)sums->part_ns[part], (double)own_work_ns(sums->part_ns));
}

/* The lower median, so that of two it is the better off. */
static double typical_share(const struct peers *peers, enum part part,
			    double (*share_of)(const struct site_sums *, enum part))
{
	g_autoptr(GArray) millionths = array_of(int64_t);

	for (guint i = 0; i < peers->members->len; i++) {
		double share = share_of(peers->members->pdata[i], part);
		int64_t value = (int64_t)(CLAMP(share, 0, MILLION) * MILLION);

		g_array_append_val(millionths, value);
	}
	return (double)quantile_of(millionths, 0.499) / MILLION;
}

static void join_peers(GHashTable *table, struct site_sums *sums)
{
	struct peers *peers = keyed_get(table, sums->key >> 32, sizeof(*peers));

	if (!peers->members)
		peers->members = g_ptr_array_new();
	g_ptr_array_add(peers->members, sums);
	for (enum part part = 0; part < PART_COUNT; part++)
		peers->slow_steps[part] += sums->by_part[part].in_slow.steps;
}

static void find_typical(GHashTable *table)
{
	table_each(struct peers, peers, table)
		for (enum part part = 0; part < PART_COUNT; part++)
			peers->typical[part] = typical_share(peers, part, excess_share);
}

static void sum_by_source(struct search *search)
{
	table_each(struct site_sums, at_site, search->analysis->step_sums.by_site) {
		const struct site *site =
			timeline_site(search->analysis->timeline, site_sums_site(at_site));
		int64_t key = site_sums_key(site->row.source * 2 + site->row.named, false,
					    site_sums_kind(at_site), site_sums_who(at_site));
		struct source_sums *whole = keyed_get(search->by_source, key, sizeof(*whole));

		if (!whole->by_site)
			whole->by_site = g_ptr_array_new();
		whole->job_ns += at_site->span_ns;
		for (enum part part = 0; part < PART_COUNT; part++) {
			whole->part_ns[part] += at_site->part_ns[part];
			whole->usual_ns[part] += at_site->by_part[part].usual_ns;
		}
		if (site_sums_is_solo(at_site))
			continue;
		g_ptr_array_add(whole->by_site, at_site);
		site_sums_add(&whole->sums, at_site);
		join_peers(search->site_peers, at_site);
	}
	table_each(struct source_sums, whole, search->by_source)
		join_peers(search->source_peers, &whole->sums);
	find_typical(search->site_peers);
	find_typical(search->source_peers);
}

/* Over all its steps, since a burst that one CPU sits out at one site costs another at the next. */
static bool stands_out(const struct source_sums *whole, enum part part, double factor)
{
	return part_is_own(part) ||
	       (double)whole->part_ns[part] >= factor * (double)whole->usual_ns[part];
}

static int64_t own_excess_ns(const struct site_sums *sums)
{
	return sums->by_part[PART_RUNNING].all.excess_ns +
	       sums->by_part[PART_BLOCKED].all.excess_ns;
}

/*
 * An excess in one part may only make up for a lack in another: a worker runs while its peer
 * sleeps, or takes over the work of one that is preempted. Nobody waits for it then.
 */
static bool holds_back(const struct site_sums *sums, enum part part)
{
	const struct effect *effect = &sums->by_part[part].all;
	double enough_ns = MIN(SHOWING_SHARE * (double)effect->excess_ns,
			       MIN_LATE_SHARE * (double)sums->own_span_ns);

	if (part_is_own(part) ? (double)own_excess_ns(sums) < enough_ns
			      : (double)effect->excess_ns < MIN_LATE_SHARE * (double)sums->span_ns)
		return false;
	return (double)sums->all.late_ns >= enough_ns ||
	       (double)effect->gain_ns >= SAVED_SHARE * (double)effect->excess_ns;
}

static struct series series_of(const struct site_sums *sums, enum part part, double typical)
{
	struct series series = { 0 };

	for (int block = 0; block < BLOCKS; block++)
		if (sums->block_own_span_ns[block])
			series.means[series.count++] =
				(double)sums->by_part[part].block_excess_ns[block] /
					(double)sums->block_own_span_ns[block] -
				typical;
	return series;
}

static const struct drift *drift_among(struct peers *peers, enum part part, int blocks)
{
	g_autoptr(GArray) all = array_of(struct series);

	if (peers->drifts[part] && drift_count(peers->drifts[part]) == blocks)
		return peers->drifts[part];
	for (guint i = 0; i < peers->members->len; i++) {
		struct series series = series_of(peers->members->pdata[i], part, 0);

		g_array_append_val(all, series);
	}
	g_free(peers->drifts[part]);
	return peers->drifts[part] = drift_create(all, blocks);
}

/*
 * Where the late worker changes from step to step, every worker is late on average. So we ask
 * whether this one is later than the typical one.
 */
static bool is_steadily_late(const struct site_sums *sums, enum part part, struct peers *peers,
			     double tests)
{
	double typical = peers->typical[part], beyond_typical = excess_share(sums, part) - typical;

	if (beyond_typical < MIN_LATE_SHARE || !holds_back(sums, part))
		return false;
	struct series series = series_of(sums, part, typical);

	if (series.count < MIN_BLOCKS)
		return false;
	const struct drift *drift = drift_among(peers, part, series.count);
	double others_work_ns = (double)(own_work_ns(sums->part_ns) - own_excess_ns(sums));
	double count = peers->members->len;
	double chance = MAX(STEADY_CHANCE_OF_TWO * 2 / count, LEAST_STEADY_CHANCE);

	return beyond_typical * (double)sums->own_span_ns >=
		       (MIN_LATE_SHARE + DRIFT_ALLOWANCE * drift_likeness(drift)) *
			       others_work_ns &&
	       drift_chance(drift, &series) <= chance / count / tests;
}

static int64_t harm_ns(const struct candidate *candidate, const struct site_sums *at_site)
{
	const struct part_sums *sums = &at_site->by_part[candidate->part];

	switch (candidate->sign) {
	case SIGN_STEADY:
		return sums->all.excess_ns;
	case SIGN_RARE:
		return sums->slow.excess_ns;
	case SIGN_DISTURBED:
		return sums->all.gain_ns;
	default:
		return sums->common_gain_ns;
	}
}

static struct candidate *add_candidate(struct search *search, const struct source_sums *whole,
				       const GPtrArray *by_site, enum sign sign, enum part part)
{
	struct candidate candidate = {
		.sign = sign,
		.kind = site_sums_kind(&whole->sums),
		.who = site_sums_who(&whole->sums),
		.part = part,
		.job_ns = whole->job_ns,
		.sites = g_new0(bool, search->analysis->timeline->sites->len),
	};
	const struct site_sums *worst = by_site->pdata[0];

	for (guint i = 0; i < by_site->len; i++) {
		const struct site_sums *at_site = by_site->pdata[i];
		int64_t more_ns = harm_ns(&candidate, at_site) - harm_ns(&candidate, worst);

		site_sums_add(&candidate.sums, at_site);
		candidate.sites[site_sums_site(at_site)] = true;
		if (more_ns > 0 || (more_ns == 0 && at_site->key < worst->key))
			worst = at_site;
	}
	candidate.worst_site = site_sums_site(worst);
	g_array_append_val(search->candidates, candidate);
	return &g_array_index(search->candidates, struct candidate, search->candidates->len - 1);
}

/* A worker may be late at one site alone, or a little at each of many. */
static bool try_steady(struct search *search, const struct source_sums *whole, enum part part,
		       struct peers *peers)
{
	g_autoptr(GPtrArray) late_at = g_ptr_array_new();
	int64_t excess_ns = 0;

	if (is_steadily_late(&whole->sums, part, peers, 1))
		return add_candidate(search, whole, whole->by_site, SIGN_STEADY, part);
	for (guint i = 0; i < whole->by_site->len; i++) {
		struct site_sums *at_site = whole->by_site->pdata[i];

		if (!is_steadily_late(at_site, part,
				      keyed_find(search->site_peers, at_site->key >> 32),
				      whole->by_site->len))
			continue;
		g_ptr_array_add(late_at, at_site);
		excess_ns += at_site->by_part[part].all.excess_ns;
	}
	return ratio((double)excess_ns, (double)whole->job_ns) >= MIN_JOB_SHARE &&
	       add_candidate(search, whole, late_at, SIGN_STEADY, part);
}

static bool try_rare(struct search *search, const struct source_sums *whole, enum part part,
		     const struct peers *peers)
{
	const struct site_sums *sums = &whole->sums;
	int64_t slow_steps = sums->by_part[part].in_slow.steps;
	double fair_share = ratio((double)sums->all.steps, (double)(sums->all.steps + sums->peers));

	return ratio((double)sums->by_part[part].slow.gain_ns, (double)whole->job_ns) >=
		       MIN_RARE_GAIN &&
	       stands_out(whole, part, UNSTEADY_FACTOR) &&
	       2 * slow_steps > peers->slow_steps[part] && fair_share < 1 &&
	       chance_of_hits(slow_steps, peers->slow_steps[part], fair_share) <=
		       FALSE_ALARM_CHANCE / 2 / peers->members->len &&
	       add_candidate(search, whole, whole->by_site, SIGN_RARE, part);
}

static bool is_large_loss(const struct search *search, int64_t gain_ns, int64_t job_ns)
{
	return (double)gain_ns > MIN_DISTURBED_GAIN * (double)job_ns &&
	       (double)gain_ns >
		       MIN_JOB_SHARE * (double)search->analysis->diagnosis->steps.total_ns;
}

/* A quota follows the threads of a cgroup. All else that takes time from a job comes with a CPU. */
static enum kind kind_hit_by(enum part part)
{
	return part == PART_THROTTLED ? KIND_THREAD : KIND_CPU;
}

static void try_disturbed(struct search *search, const struct source_sums *whole, enum part part)
{
	const struct site_sums *sums = &whole->sums;

	if (!part_is_own(part) && site_sums_kind(sums) == kind_hit_by(part) &&
	    sums->all.steps >= MIN_DISTURBED_STEPS && stands_out(whole, part, UNSTEADY_FACTOR) &&
	    is_large_loss(search, sums->by_part[part].all.gain_ns, whole->job_ns))
		add_candidate(search, whole, whole->by_site, SIGN_DISTURBED, part);
}

static bool is_worse_off(const struct site_sums *a, const struct site_sums *b, enum part part)
{
	return a->part_ns[part] != b->part_ns[part] ? a->part_ns[part] > b->part_ns[part]
						    : a->key < b->key;
}

static bool has_enough_steps(const struct site_sums *sums)
{
	return sums->peers && sums->all.steps >= MIN_DISTURBED_STEPS;
}

static const struct site_sums *most_typical(const struct peers *peers, enum part part)
{
	double typical = typical_share(peers, part, taken_share), least_gap = INFINITY;
	const struct site_sums *best = NULL;

	for (guint i = 0; i < peers->members->len; i++) {
		const struct site_sums *sums = peers->members->pdata[i];
		double gap = fabs(taken_share(sums, part) - typical);

		if (has_enough_steps(sums) &&
		    (!best || gap < least_gap || (gap == least_gap && sums->key < best->key))) {
			best = sums;
			least_gap = gap;
		}
	}
	return best;
}

/*
 * A quota, or a load on every CPU, holds up all alike, so that nobody need be late at all. Where
 * one CPU stands out, only as much of the cost is common as the typical one has, and that one is
 * the example.
 */
static void try_everywhere(struct search *search, const struct peers *peers, enum part part)
{
	const struct site_sums *worst = peers->members->pdata[0];
	int64_t gain_ns = 0, steps_ns = 0;
	double mean = 0;

	for (guint i = 0; i < peers->members->len; i++) {
		const struct site_sums *sums = peers->members->pdata[i];

		gain_ns += sums->by_part[part].common_gain_ns;
		steps_ns += sums->last_ns;
		mean += taken_share(sums, part) / peers->members->len;
		worst = is_worse_off(sums, worst, part) ? sums : worst;
	}
	const struct source_sums *whole = keyed_find(search->by_source, worst->key);
	double common = MIN(ratio(typical_share(peers, part, taken_share), mean), 1);
	int64_t job_ns = MAX(steps_ns, whole->job_ns);
	int64_t common_ns = (int64_t)(common * (double)gain_ns);

	if (!has_enough_steps(worst) || !is_large_loss(search, common_ns, job_ns))
		return;
	bool has_own_finding =
		site_sums_kind(worst) == KIND_CPU && stands_out(whole, part, STANDS_OUT_FACTOR);
	const struct source_sums *example =
		has_own_finding ? keyed_find(search->by_source, most_typical(peers, part)->key)
				: whole;
	struct candidate *candidate =
		add_candidate(search, example, example->by_site, SIGN_EVERYWHERE, part);

	candidate->common_gain_ns = has_own_finding ? common_ns : gain_ns;
	candidate->job_ns = job_ns;
}

/* Interrupts and steal would delay any thread on their CPU, so they are never a thread's own. */
static bool may_be_late_by(const struct source_sums *whole, enum part part)
{
	if (!whole->by_site->len ||
	    (site_sums_kind(&whole->sums) == KIND_THREAD && cause_is_of_core(cause_of_part(part))))
		return false;
	return stands_out(whole, part, STANDS_OUT_FACTOR);
}

static void judge_part(struct search *search, enum part part)
{
	table_each(struct source_sums, whole, search->by_source) {
		struct peers *peers = keyed_find(search->source_peers, whole->sums.key >> 32);

		if (may_be_late_by(whole, part) && !try_steady(search, whole, part, peers) &&
		    !try_rare(search, whole, part, peers))
			try_disturbed(search, whole, part);
	}
	/* Nothing within the machine can mend steal on all its CPUs, so that is no straggler. */
	if (part_is_own(part) || part == PART_STEAL)
		return;
	table_each(struct peers, peers, search->source_peers)
		if (site_sums_kind(peers->members->pdata[0]) == kind_hit_by(part))
			try_everywhere(search, peers, part);
}

static void clear_candidate(void *candidate)
{
	g_free(((struct candidate *)candidate)->sites);
}

GArray *find_candidates(const struct analysis *analysis)
{
	g_autoptr(GHashTable) by_source = keyed_table(destroy_source_sums);
	g_autoptr(GHashTable) site_peers = keyed_table(destroy_peers);
	g_autoptr(GHashTable) source_peers = keyed_table(destroy_peers);
	struct search search = { .analysis = analysis,
				 .by_source = by_source,
				 .site_peers = site_peers,
				 .source_peers = source_peers,
				 .candidates = array_of(struct candidate) };

	g_array_set_clear_func(search.candidates, clear_candidate);
	sum_by_source(&search);
	for (enum part part = 0; part < PART_COUNT; part++)
		if (part_is_shown(part))
			judge_part(&search, part);
	return search.candidates;
}
