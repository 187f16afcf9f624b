#include "analysis/accuse.h"

#include <math.h>

#include "analysis/significance.h"
#include "base/quantile.h"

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

/* The chance of accusing anyone in a healthy job, spread over all who are tested. */
#define FALSE_ALARM_CHANCE 0.01
#define MIN_BLOCKS 5

/* These grounds need no steadiness, so a hiccup of the machine must not be enough for them. */
#define MIN_RARE_GAIN 0.05
#define MIN_DISTURBED_GAIN 0.10
#define MIN_DISTURBED_STEPS 3

/* One thread, core or host, at all the sites of one source. */
struct dossier {
	int64_t key;
	struct suspect sums;
	int64_t job_ns;
	GPtrArray *suspects;
};

/* How late the typical one is, among those of one kind at one site or in one source. */
struct field {
	int64_t key;
	GArray *shares; /* of int64_t: each one's lateness, in millionths of its steps */
	int64_t slow_steps;
	int64_t throttled_gain_ns;
	const struct dossier *most_throttled;
};

#define MILLION 1e6

struct court {
	const struct inquiry *inquiry;
	GHashTable *dossiers;
	GHashTable *site_fields;
	GHashTable *source_fields;
	GArray *accusations;
};

static void destroy_dossier(void *dossier)
{
	g_ptr_array_unref(((struct dossier *)dossier)->suspects);
	g_free(dossier);
}

static void destroy_field(void *field)
{
	g_array_unref(((struct field *)field)->shares);
	g_free(field);
}

static double late_share(const struct suspect *sums)
{
	return ratio((double)sums->all.late_ns, (double)sums->span_ns);
}

static struct field *join_field(GHashTable *fields, int64_t key, const struct suspect *sums)
{
	struct field *field = keyed_get(fields, key >> 32, sizeof(*field));
	int64_t share = (int64_t)(CLAMP(late_share(sums), -MILLION, MILLION) * MILLION);

	if (!field->shares)
		field->shares = array_of(int64_t);
	g_array_append_val(field->shares, share);
	field->slow_steps += sums->slow.steps;
	return field;
}

static void open_dossiers(struct court *court)
{
	table_each(struct suspect, suspect, court->inquiry->evidence.suspects) {
		const struct site *site =
			timeline_site(court->inquiry->timeline, suspect_site(suspect));
		int64_t key = suspect_key(site->row.source * 2 + site->row.named, false,
					  suspect_kind(suspect), suspect_who(suspect));
		struct dossier *dossier = keyed_get(court->dossiers, key, sizeof(*dossier));

		if (!dossier->suspects)
			dossier->suspects = g_ptr_array_new();
		dossier->job_ns += suspect->span_ns;
		if (suspect_is_solo(suspect))
			continue;
		g_ptr_array_add(dossier->suspects, suspect);
		suspect_add(&dossier->sums, suspect);
		join_field(court->site_fields, suspect->key, suspect);
	}
	table_each(struct dossier, dossier, court->dossiers) {
		struct field *field =
			join_field(court->source_fields, dossier->key, &dossier->sums);
		const struct dossier *most = field->most_throttled;
		int64_t gain_ns = dossier->sums.gain_without_ns[PART_THROTTLED];

		dossier->sums.key = dossier->key;
		field->throttled_gain_ns += gain_ns;
		if (!most || gain_ns > most->sums.gain_without_ns[PART_THROTTLED] ||
		    (gain_ns == most->sums.gain_without_ns[PART_THROTTLED] &&
		     dossier->key < most->key))
			field->most_throttled = dossier;
	}
}

/*
 * Where the late worker changes from step to step, every worker is late on average. So we ask
 * whether this one is later than the typical one.
 */
static bool is_steadily_late(const struct suspect *sums, struct field *field, double tests)
{
	double typical = MAX((double)quantile_of(field->shares, 0.499) / MILLION, 0);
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
	double allowance = DRIFT_ALLOWANCE * MAX(log(field->shares->len) / log(DRIFT_CROWD), 1);
	double others_work_ns = (double)(sum_of_parts(sums->part_ns) - sums->all.late_ns);

	return beyond_typical_ns >=
		       (MIN_LATE_SHARE + allowance * likeness_of(means, count)) * others_work_ns &&
	       chance_of_mean(means, count) <= FALSE_ALARM_CHANCE / field->shares->len / tests;
}

static int64_t harm_ns(const struct accusation *accusation, const struct suspect *suspect)
{
	return accusation->ground == GROUND_DISTURBED ? suspect->gain_without_ns[accusation->part]
	       : accusation->ground == GROUND_RARE    ? suspect->slow.late_ns
						      : suspect->all.late_ns;
}

static struct accusation *charge(struct court *court, const struct dossier *dossier,
				 const GPtrArray *suspects, enum ground ground, enum part part)
{
	struct accusation accusation = {
		ground,
		suspect_kind(&dossier->sums),
		suspect_who(&dossier->sums),
		part,
		.job_ns = dossier->job_ns,
		.sites = g_new0(bool, court->inquiry->timeline->sites->len)
	};
	const struct suspect *worst = suspects->pdata[0];

	for (guint i = 0; i < suspects->len; i++) {
		const struct suspect *suspect = suspects->pdata[i];
		int64_t more_ns = harm_ns(&accusation, suspect) - harm_ns(&accusation, worst);

		suspect_add(&accusation.sums, suspect);
		accusation.sites[suspect_site(suspect)] = true;
		if (more_ns > 0 || (more_ns == 0 && suspect->key < worst->key))
			worst = suspect;
	}
	accusation.worst_site = suspect_site(worst);
	g_array_append_val(court->accusations, accusation);
	return &g_array_index(court->accusations, struct accusation, court->accusations->len - 1);
}

/* A worker may be late at one site alone, or a little at each of many. */
static bool try_steady(struct court *court, const struct dossier *dossier, struct field *field)
{
	g_autoptr(GPtrArray) late_at = g_ptr_array_new();
	int64_t late_ns = 0;

	if (is_steadily_late(&dossier->sums, field, 1))
		return charge(court, dossier, dossier->suspects, GROUND_STEADY, 0);
	for (guint i = 0; i < dossier->suspects->len; i++) {
		struct suspect *suspect = dossier->suspects->pdata[i];

		if (!is_steadily_late(suspect, keyed_find(court->site_fields, suspect->key >> 32),
				      dossier->suspects->len))
			continue;
		g_ptr_array_add(late_at, suspect);
		late_ns += suspect->all.late_ns;
	}
	return ratio((double)late_ns, (double)dossier->job_ns) >= MIN_JOB_SHARE &&
	       charge(court, dossier, late_at, GROUND_STEADY, 0);
}

static void try_rare(struct court *court, const struct dossier *dossier, const struct field *field)
{
	const struct suspect *sums = &dossier->sums;
	double fair_share = ratio((double)sums->all.steps, (double)(sums->all.steps + sums->peers));

	if (ratio((double)sums->slow.gain_ns, (double)dossier->job_ns) >= MIN_RARE_GAIN &&
	    2 * sums->slow.steps > field->slow_steps && fair_share < 1 &&
	    chance_of_hits(sums->slow.steps, field->slow_steps, fair_share) <=
		    FALSE_ALARM_CHANCE / 2 / field->shares->len)
		charge(court, dossier, dossier->suspects, GROUND_RARE, 0);
}

static void try_disturbed(struct court *court, const struct dossier *dossier,
			  const struct field *field)
{
	static const enum part of_a_core[] = { PART_PREEMPTED, PART_INTERRUPTS, PART_STEAL };
	const struct suspect *sums = &dossier->sums;
	double enough_ns = MIN_DISTURBED_GAIN * (double)dossier->job_ns;

	if (sums->all.steps < MIN_DISTURBED_STEPS)
		return;
	/* A quota holds up everyone alike, so that nobody need be late at all. */
	if (suspect_kind(sums) == KIND_THREAD && field->most_throttled == dossier &&
	    (double)field->throttled_gain_ns > enough_ns)
		charge(court, dossier, dossier->suspects, GROUND_DISTURBED, PART_THROTTLED)
			->sums.gain_without_ns[PART_THROTTLED] = field->throttled_gain_ns;
	for (size_t i = 0; suspect_kind(sums) == KIND_CPU && i < G_N_ELEMENTS(of_a_core); i++)
		if ((double)sums->gain_without_ns[of_a_core[i]] > enough_ns &&
		    (double)sums->gain_without_ns[of_a_core[i]] >
			    MIN_JOB_SHARE * (double)court->inquiry->diagnosis->steps.total_ns)
			charge(court, dossier, dossier->suspects, GROUND_DISTURBED, of_a_core[i]);
}

static void clear_accusation(void *accusation)
{
	g_free(((struct accusation *)accusation)->sites);
}

GArray *accuse(const struct inquiry *inquiry)
{
	g_autoptr(GHashTable) dossiers = keyed_table(destroy_dossier);
	g_autoptr(GHashTable) site_fields = keyed_table(destroy_field);
	g_autoptr(GHashTable) source_fields = keyed_table(destroy_field);
	struct court court = { inquiry, dossiers, site_fields, source_fields,
			       array_of(struct accusation) };

	g_array_set_clear_func(court.accusations, clear_accusation);
	open_dossiers(&court);
	table_each(struct dossier, dossier, dossiers) {
		struct field *field = keyed_find(source_fields, dossier->key >> 32);

		if (!dossier->suspects->len)
			continue;
		if (!try_steady(&court, dossier, field))
			try_rare(&court, dossier, field);
		try_disturbed(&court, dossier, field);
	}
	return court.accusations;
}
