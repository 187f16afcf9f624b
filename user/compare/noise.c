/* Tells a change between two runs from noise. */
#include <math.h>

#include "compare/parts.h"
#include "summary/significance.h"

/* How often sampling alone may make anything seem changed; and wandering, any one thing. */
#define FALSE_ALARMS 0.01

/*
 * Small functions, above all the kernel's, differ manyfold from run to run. So a change must also
 * be this many floors of all the work.
 */
#define FLOORS_OF_WORK 0.2

/* The exact test takes time for each sample. With this many, noise is far below any floor. */
#define MAX_TRIES 100000

static double variance_of_mean(const struct series *series)
{
	double mean = 0, squares = 0;

	for (int i = 0; i < series->count; i++)
		mean += series->values[i] / series->count;
	for (int i = 0; i < series->count; i++)
		squares += (series->values[i] - mean) * (series->values[i] - mean);
	return squares / (series->count - 1) / series->count;
}

static enum change direction_of(const struct measure *measure)
{
	return measure_growth_ns(measure) > 0 ? CHANGE_GREW : CHANGE_SHRANK;
}

/* Welch's test, with the fewest degrees of freedom that it can have. */
enum change judge_series(const struct measure *measure, const struct series series[SIDES],
			 double floor_ns)
{
	double excess_ns = fabs(measure_growth_ns(measure)) - floor_ns;
	int freedom = MIN(series[BEFORE].count, series[AFTER].count) - 1;

	if (excess_ns <= 0 || freedom < 1)
		return CHANGE_NONE;
	double error_ns =
		sqrt(variance_of_mean(&series[BEFORE]) + variance_of_mean(&series[AFTER]));

	return error_ns == 0 || t_tail(excess_ns / error_ns, freedom) <= FALSE_ALARMS
		       ? direction_of(measure)
		       : CHANGE_NONE;
}

/*
 * If the costlier side were so by just the floor, each of the samples would be its own with a known
 * chance. That is exact even for a few samples, and for runs of very different lengths.
 */
static double chance_of_samples(const struct comparison *comparison, const int64_t samples[SIDES],
				enum side costlier)
{
	const double *sample_ns = comparison->flame->sample_ns;
	double odds = (1 + comparison->floor) * sample_ns[!costlier] / sample_ns[costlier];
	double tries = (double)(samples[BEFORE] + samples[AFTER]);
	double thinning = MIN(MAX_TRIES / tries, 1);

	return chance_of_hits(llround((double)samples[costlier] * thinning),
			      llround(tries * thinning), odds / (1 + odds));
}

static struct series series_of(const uint32_t *samples, const struct series *units,
			       double sample_ns)
{
	struct series series = { .count = units->count };
	double all_units = 0;

	for (int i = 0; i < units->count; i++)
		all_units += units->values[i];
	for (int i = 0; i < units->count; i++)
		series.values[i] = samples[i] * sample_ns * ratio(all_units, units->values[i]);
	return series;
}

struct measure judge_tally(const struct comparison *comparison, const struct stretches cuts[SIDES],
			   const struct tally_by_stretch *tally, int64_t tests)
{
	const struct flame *flame = comparison->flame;
	struct measure measure = { 0 };
	struct series series[SIDES];
	int64_t samples[SIDES] = { 0 };
	double work_ns = 0;

	for (int side = 0; side < SIDES; side++) {
		for (int i = 0; i < STRETCHES; i++)
			samples[side] += tally->samples[side][i];
		measure.ns[side] = (double)samples[side] * flame->sample_ns[side];
		series[side] =
			series_of(tally->samples[side], &cuts[side].units, flame->sample_ns[side]);
		work_ns = MAX(work_ns, flame_total_ns(flame, flame_node(flame, ROOT_NODE), side));
	}
	enum side costlier = direction_of(&measure) == CHANGE_GREW ? AFTER : BEFORE;
	double floor_ns = comparison->floor * MAX(measure.ns[!costlier], FLOORS_OF_WORK * work_ns);

	if (fabs(measure_growth_ns(&measure)) <= floor_ns || flame->sample_ns[!costlier] == 0 ||
	    chance_of_samples(comparison, samples, costlier) * SIDES * (double)tests > FALSE_ALARMS)
		return measure;
	/* A whole run has phases, which are no noise: both runs hold all of them. */
	measure.change = comparison->basis == BASIS_RUN ? direction_of(&measure)
							: judge_series(&measure, series, floor_ns);
	return measure;
}
