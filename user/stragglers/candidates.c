#include "stragglers/candidates.h"

#include <math.h>

#include "base/quantile.h"
#include "summary/significance.h"

/* Less lateness than this, of the step at one site and of the job in all, is not worth a word. */
#define MIN_LATE_SHARE 0.05
#define MIN_JOB_SHARE 0.02

/*
 * A drift that is as slow as the run is long shows little of itself in the run, and passes any
 * t-test too often. So the more a worker's lateness drifts, the larger it must be: by up to this
 * share of the others' work. `make statistics` shows the effect.
 */
#define DRIFT_ALLOWANCE 0.05

/* Among more workers than this someone drifts further, so the allowance grows with their log. */
#define DRIFT_CROWD 32

/* The chance of naming anyone in a healthy job, spread over all who are tested. */
#define FALSE_ALARM_CHANCE 0.01
#define MIN_BLOCKS 5

/* These signs need no steadiness, so a hiccup of the machine must not be enough for them. */
#define MIN_RARE_GAIN 0.05
#define MIN_DISTURBED_GAIN 0.10
#define MIN_DISTURBED_STEPS 3

/* One thread, core or host, at all the sites of one source. */
struct source_sums {
	int64_t key;
	struct site_sums sums;
	int64_t job_ns;
	GPtrArray *by_site;
};

/* How late the typical one is, among those of one kind at one site or in one source. */
struct peers {
	int64_t key;
	GArray *shares; /* of int64_t: each one's lateness, in millionths of its steps */
	int64_t slow_steps;
	int64_t throttled_gain_ns;
	const struct source_sums *most_throttled;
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
	g_array_unref(((struct peers *)peers)->shares);
	g_free(peers);
}

static double late_share(const struct site_sums *sums)
{
	return ratio((double)sums->all.late_ns, (double)sums->span_ns);
}

static struct peers *join_peers(GHashTable *table, int64_t key, const struct site_sums *sums)
{
	struct peers *peers = keyed_get(table, key >> 32, sizeof(*peers));
	int64_t share = (int64_t)(CLAMP(late_share(sums), -MILLION, MILLION) * MILLION);

	if (!peers->shares)
		peers->shares = array_of(int64_t);
	g_array_append_val(peers->shares, share);
	peers->slow_steps += sums->slow.steps;
	return peers;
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
		if (site_sums_is_solo(at_site))
			continue;
		g_ptr_array_add(whole->by_site, at_site);
		site_sums_add(&whole->sums, at_site);
		join_peers(search->site_peers, at_site->key, at_site);
	}
	table_each(struct source_sums, whole, search->by_source) {
		struct peers *peers = join_peers(search->source_peers, whole->key, &whole->sums);
		const struct source_sums *most = peers->most_throttled;
		int64_t gain_ns = whole->sums.gain_without_ns[PART_THROTTLED];

		whole->sums.key = whole->key;
		peers->throttled_gain_ns += gain_ns;
		if (!most || gain_ns > most->sums.gain_without_ns[PART_THROTTLED] ||
		    (gain_ns == most->sums.gain_without_ns[PART_THROTTLED] &&
		     whole->key < most->key))
			peers->most_throttled = whole;
	}
}

/*
 * Where the late worker changes from step to step, every worker is late on average. So we ask
 * whether this one is later than the typical one.
 */
static bool is_steadily_late(const struct site_sums *sums, struct peers *peers, double tests)
{
	double typical = MAX((double)quantile_of(peers->shares, 0.499) / MILLION, 0);
	double means[BLOCKS];
	int count = 0;

	if (late_share(sums) - typical < MIN_LATE_SHARE)
		return false;
	for (int block = 0; block < BLOCKS; block++)
		if (sums->block_span_ns[block])
			means[count++] = (double)sums->block_late_ns[block] /
						 (double)sums->block_span_ns[block] -
					 typical;
	if (count < MIN_BLOCKS)
		return false;
	double beyond_typical_ns = (late_share(sums) - typical) * (double)sums->span_ns;
	double allowance = DRIFT_ALLOWANCE * MAX(log(peers->shares->len) / log(DRIFT_CROWD), 1);
	double others_work_ns = (double)(sum_of_parts(sums->part_ns) - sums->all.late_ns);

	return beyond_typical_ns >=
		       (MIN_LATE_SHARE + allowance * likeness_of(means, count)) * others_work_ns &&
	       chance_of_mean(means, count) <= FALSE_ALARM_CHANCE / peers->shares->len / tests;
}

static int64_t harm_ns(const struct candidate *candidate, const struct site_sums *at_site)
{
	return candidate->sign == SIGN_DISTURBED ? at_site->gain_without_ns[candidate->part]
	       : candidate->sign == SIGN_RARE	 ? at_site->slow.late_ns
						 : at_site->all.late_ns;
}

static struct candidate *add_candidate(struct search *search, const struct source_sums *whole,
				       const GPtrArray *by_site, enum sign sign, enum part part)
{
	struct candidate candidate = {
		sign,
		site_sums_kind(&whole->sums),
		site_sums_who(&whole->sums),
		part,
		.job_ns = whole->job_ns,
		.sites = g_new0(bool, search->analysis->timeline->sites->len)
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
static bool try_steady(struct search *search, const struct source_sums *whole, struct peers *peers)
{
	g_autoptr(GPtrArray) late_at = g_ptr_array_new();
	int64_t late_ns = 0;

	if (is_steadily_late(&whole->sums, peers, 1))
		return add_candidate(search, whole, whole->by_site, SIGN_STEADY, 0);
	for (guint i = 0; i < whole->by_site->len; i++) {
		struct site_sums *at_site = whole->by_site->pdata[i];

		if (!is_steadily_late(at_site, keyed_find(search->site_peers, at_site->key >> 32),
				      whole->by_site->len))
			continue;
		g_ptr_array_add(late_at, at_site);
		late_ns += at_site->all.late_ns;
	}
	return ratio((double)late_ns, (double)whole->job_ns) >= MIN_JOB_SHARE &&
	       add_candidate(search, whole, late_at, SIGN_STEADY, 0);
}

static void try_rare(struct search *search, const struct source_sums *whole,
		     const struct peers *peers)
{
	const struct site_sums *sums = &whole->sums;
	double fair_share = ratio((double)sums->all.steps, (double)(sums->all.steps + sums->peers));

	if (ratio((double)sums->slow.gain_ns, (double)whole->job_ns) >= MIN_RARE_GAIN &&
	    2 * sums->slow.steps > peers->slow_steps && fair_share < 1 &&
	    chance_of_hits(sums->slow.steps, peers->slow_steps, fair_share) <=
		    FALSE_ALARM_CHANCE / 2 / peers->shares->len)
		add_candidate(search, whole, whole->by_site, SIGN_RARE, 0);
}

static void try_disturbed(struct search *search, const struct source_sums *whole,
			  const struct peers *peers)
{
	static const enum part of_a_core[] = { PART_PREEMPTED, PART_INTERRUPTS, PART_STEAL };
	const struct site_sums *sums = &whole->sums;
	double enough_ns = MIN_DISTURBED_GAIN * (double)whole->job_ns;

	if (sums->all.steps < MIN_DISTURBED_STEPS)
		return;
	/* A quota holds up everyone alike, so that nobody need be late at all. */
	if (site_sums_kind(sums) == KIND_THREAD && peers->most_throttled == whole &&
	    (double)peers->throttled_gain_ns > enough_ns)
		add_candidate(search, whole, whole->by_site, SIGN_DISTURBED, PART_THROTTLED)
			->sums.gain_without_ns[PART_THROTTLED] = peers->throttled_gain_ns;
	for (size_t i = 0; site_sums_kind(sums) == KIND_CPU && i < G_N_ELEMENTS(of_a_core); i++)
		if ((double)sums->gain_without_ns[of_a_core[i]] > enough_ns &&
		    (double)sums->gain_without_ns[of_a_core[i]] >
			    MIN_JOB_SHARE * (double)search->analysis->diagnosis->steps.total_ns)
			add_candidate(search, whole, whole->by_site, SIGN_DISTURBED, of_a_core[i]);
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
	struct search search = { analysis, by_source, site_peers, source_peers,
				 array_of(struct candidate) };

	g_array_set_clear_func(search.candidates, clear_candidate);
	sum_by_source(&search);
	table_each(struct source_sums, whole, by_source) {
		struct peers *peers = keyed_find(source_peers, whole->key >> 32);

		if (!whole->by_site->len)
			continue;
		if (!try_steady(&search, whole, peers))
			try_rare(&search, whole, peers);
		try_disturbed(&search, whole, peers);
	}
	return search.candidates;
}
