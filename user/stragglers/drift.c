/*
 * A series is taken to be white noise plus a drift that fades exponentially. Its waves, the terms
 * of its cosine transform, are then nearly independent, and their powers show both. The mean is the
 * wave of length zero, so each possible drift says how far that strays. We weigh the possibilities
 * by how well they fit the peers' waves, and how far apart the peers' means lie.
 */
#include "stragglers/drift.h"

#include <math.h>
#include <stdlib.h>

#include "summary/significance.h"

/* In blocks. Beforehand, each is taken to be half as likely as the one before. */
static const double memories[] = { 0.5, 1, 2, 3, 5, 8, 12 };

/* The drift's variance over that of the white noise. Most jobs have next to none. */
static const double strengths[] = { 0, 0, 0, 0, 0.25, 1, 2, 4, 8, 16, 32, 64, 256 };

#define MODELS (G_N_ELEMENTS(memories) * G_N_ELEMENTS(strengths))

/* A worker whose noise is further than this factor from its peers' is judged by its own. */
#define UNLIKE_FACTOR 2

/* More peers than this make the size of their noise no surer, since they differ a little. */
#define MAX_PEERS_FOR_SIZE 3

/* Peers may also differ for good. So a model that cannot explain their spread keeps this weight. */
#define TRUE_SPREAD_WEIGHT 0.001

/* Our list of models is coarse, so more peers than these would only make us sure of a wrong one. */
#define MAX_PEERS_FOR_SHAPE 7
#define MAX_PEERS_FOR_SPREAD 30

struct model {
	double powers[BLOCKS];
	double weight;
};

struct drift {
	int count;
	int peers; /* whose noise is independent; their excesses are over one another */
	double basis[BLOCKS][BLOCKS];
	double shape[BLOCKS]; /* the mean share of each wave in a series's power */
	double usual_power;
	double likeness;
	double spread; /* the variance of the means, without the highest, which may be at fault */
	struct model models[MODELS];
};

/* Gives the sum of all but the first, which is the square of the mean. */
static double find_powers(const struct drift *drift, const struct series *series, double *powers)
{
	double sum = 0;

	for (int wave = 0; wave < drift->count; wave++) {
		double height = 0;

		for (int block = 0; block < drift->count; block++)
			height += drift->basis[wave][block] * series->means[block];
		powers[wave] = height * height;
		sum += wave ? powers[wave] : 0;
	}
	return sum;
}

/* That of a drift of variance 1; with no memory, of white noise. */
static double expected_power(const struct drift *drift, int wave, double memory)
{
	double fading = memory > 0 ? exp(-1 / memory) : 0, earlier = 0, power = 0;

	for (int block = 0; block < drift->count; block++) {
		double weight = drift->basis[wave][block];

		power += weight * (weight + 2 * earlier);
		earlier = fading * (earlier + weight);
	}
	return power;
}

/* How large a model's noise must be to give waves of these powers. */
static double size_in(const struct drift *drift, const struct model *model, const double *powers)
{
	double sum = 0;

	for (int wave = 1; wave < drift->count; wave++)
		sum += powers[wave] / model->powers[wave];
	return sum / (drift->count - 1);
}

static double log_likelihood(const struct drift *drift, const struct model *model)
{
	double sum = (drift->count - 1) * log(size_in(drift, model, drift->shape));

	for (int wave = 1; wave < drift->count; wave++)
		sum += log(model->powers[wave]);
	return -sum * MIN(drift->peers, MAX_PEERS_FOR_SHAPE) / 2;
}

/* Slow drift shows little within a run, but leaves the means further apart than fast drift does. */
static double log_likelihood_of_spread(const struct drift *drift, const struct model *model)
{
	double expected =
		drift->usual_power * size_in(drift, model, drift->shape) * model->powers[0];
	double factor = ratio(drift->spread, expected);
	int freedom = MIN(drift->peers - 1, MAX_PEERS_FOR_SPREAD);

	return factor > 0 ? log(TRUE_SPREAD_WEIGHT + exp((log(factor) + 1 - factor) * freedom / 2))
			  : 0;
}

static void weigh_models(struct drift *drift)
{
	double most = -INFINITY, sum = 0;

	for (size_t i = 0; i < MODELS; i++) {
		struct model *model = &drift->models[i];
		size_t memory = i / G_N_ELEMENTS(strengths);

		for (int wave = 0; wave < drift->count; wave++)
			model->powers[wave] = expected_power(drift, wave, 0) +
					      strengths[i % G_N_ELEMENTS(strengths)] *
						      expected_power(drift, wave, memories[memory]);
		model->weight = log_likelihood(drift, model) +
				log_likelihood_of_spread(drift, model) - M_LN2 * (double)memory;
		most = MAX(most, model->weight);
	}
	for (size_t i = 0; i < MODELS; i++)
		sum += drift->models[i].weight = exp(drift->models[i].weight - most);
	for (size_t i = 0; i < MODELS; i++)
		drift->models[i].weight /= sum;
}

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Each peer has the same say, so that one with a hiccup hides no other's lateness. */
static void pool(struct drift *drift, const GArray *all)
{
	g_autoptr(GArray) sums = array_of(double);
	g_autoptr(GArray) means = array_of(double);

	array_each(struct series, series, all) {
		double powers[BLOCKS];
		double sum = series->count == drift->count ? find_powers(drift, series, powers) : 0;

		if (sum <= 0)
			continue;
		double mean = mean_of(series->means, series->count);

		g_array_append_val(sums, sum);
		g_array_append_val(means, mean);
		drift->likeness += likeness_of(series->means, series->count);
		for (int wave = 1; wave < drift->count; wave++)
			drift->shape[wave] += powers[wave] / sum;
	}
	g_array_sort(sums, by_value);
	for (int wave = 1; wave < drift->count; wave++)
		drift->shape[wave] = sums->len ? drift->shape[wave] / sums->len : 1;
	g_array_sort(means, by_value);
	drift->spread = variance_of((const double *)(void *)means->data, (int)means->len - 1);
	drift->peers = MAX((int)sums->len - 1, 1);
	drift->likeness = ratio(drift->likeness, sums->len);
	drift->usual_power = sums->len ? g_array_index(sums, double, sums->len / 2) : 0;
}

struct drift *drift_create(const GArray *all, int count)
{
	struct drift *drift = g_new0(struct drift, 1);

	drift->count = count;
	for (int wave = 0; wave < count; wave++)
		for (int block = 0; block < count; block++)
			drift->basis[wave][block] =
				cos(M_PI * wave * (block + 0.5) / count) / count;
	pool(drift, all);
	weigh_models(drift);
	return drift;
}

int drift_count(const struct drift *drift)
{
	return drift->count;
}

double drift_likeness(const struct drift *drift)
{
	return drift->likeness;
}

double drift_chance(const struct drift *drift, const struct series *series)
{
	double powers[BLOCKS], power = find_powers(drift, series, powers);
	double mean = mean_of(series->means, series->count), chance = 0;
	bool is_like_peers = power <= UNLIKE_FACTOR * drift->usual_power &&
			     power >= drift->usual_power / UNLIKE_FACTOR;
	int freedom =
		(drift->count - 1) * (is_like_peers ? MIN(drift->peers, MAX_PEERS_FOR_SIZE) : 1);

	if (mean <= 0 || power <= 0)
		return mean <= 0;
	for (size_t i = 0; i < MODELS; i++) {
		const struct model *model = &drift->models[i];
		double size = is_like_peers
				      ? drift->usual_power * size_in(drift, model, drift->shape)
				      : size_in(drift, model, powers);

		chance += model->weight * t_tail(mean / sqrt(size * model->powers[0]), freedom);
	}
	return chance;
}
