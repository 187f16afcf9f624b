#include "holdups/saving.h"

#include <math.h>

/* In standard errors. Two estimates that differ by less are taken to be of the same thing. */
#define AGREEING 2.0

/* Keeps a work in the count although nothing is known of its company. */
#define LEAST_WEIGHT 1e-6

struct level {
	double chosen, others, squares;
};

/*
 * While n threads work, a sample stands for 1/n of its time. We do not know who its company was,
 * but each sample of other work can have spoilt the moments of at most n - 1 chosen ones.
 */
struct estimate time_alone(const struct company *company, const bool *chosen, int64_t most)
{
	g_autofree struct level *levels = g_new0(struct level, most + 1);
	struct estimate estimate = { 0 };

	for (guint i = 0; i < company->works->len; i++) {
		const struct work *work = work_at(company, i);
		int64_t count = level_of(company, work);

		if (count > most)
			continue;
		*(chosen[i] ? &levels[count].chosen : &levels[count].others) += work->share;
		levels[count].squares += chosen[i] ? work->share * work->share : 0;
	}
	for (int64_t count = 1; count <= most; count++) {
		double n = (double)count;
		double share = (levels[count].chosen - (n - 1) * levels[count].others) / n;

		if (share <= 0)
			continue;
		estimate.share += share;
		estimate.error += levels[count].squares / (n * n);
		estimate.threads += share * n;
	}
	estimate.threads = MAX(ratio(estimate.threads, estimate.share), 1);
	estimate.share = MIN(estimate.share * company->calibration, 1);
	estimate.error = sqrt(estimate.error * (1 - estimate.share));
	return estimate;
}

struct estimate time_in(const struct company *company, const bool *chosen, int64_t threads)
{
	struct estimate estimate = { .threads = (double)threads };

	for (guint i = 0; i < company->works->len; i++) {
		double share = chosen[i] ? work_at(company, i)->share / (double)threads : 0;

		estimate.share += share;
		estimate.error += share * share;
	}
	estimate.share = MIN(estimate.share, 1);
	estimate.error = sqrt(estimate.error * (1 - estimate.share));
	return estimate;
}

struct estimate time_waited(const struct company *company, int64_t threads, double accounted)
{
	double others = (double)MAX(company->width - threads, 1), squares = 0;
	double share = CLAMP(company->waiting / others - accounted, 0, 1);

	array_each(struct work, wait, company->waits)
		squares += wait->sleeps ? 0 : wait->share * wait->share;
	return (struct estimate){ .share = share,
				  .error = sqrt(squares * (1 - share)) / others,
				  .threads = (double)threads };
}

struct estimate lesser_of(struct estimate a, struct estimate b)
{
	double variance = a.error * a.error + b.error * b.error;

	if (fabs(a.share - b.share) >= AGREEING * sqrt(variance))
		return a.share < b.share ? a : b;
	/* The lesser of two noisy values of one thing would be too small. */
	return (struct estimate){ .share = (a.share + b.share) / 2,
				  .error = sqrt(variance) / 2,
				  .threads = a.threads };
}

static struct vote vote_of(const struct company *company, const struct work *work,
			   double span_rounds)
{
	double others = (double)MAX(company->cpus - 1, 1), weight = 0, working = 0;

	if (company_is_exact(company) || !work->awake)
		return (struct vote){
			.value = MAX(1 - (double)(level_of(company, work) - 1) / others, 0),
			.weight = 1
		};
	for (size_t i = 0; i < G_N_ELEMENTS(work->neighbours); i++) {
		const struct neighbour *neighbour = &work->neighbours[i];
		double trust =
			neighbour->gap_rounds ? exp(-neighbour->gap_rounds / span_rounds) : 0;

		weight += trust;
		working += neighbour->spins ? 0 : trust;
	}
	double at_work = work->asleep + work->awake * (weight ? working / weight : 1);

	return (struct vote){ .value = MAX(1 - at_work / others, 0),
			      .weight = CLAMP(weight, LEAST_WEIGHT, 1) };
}

struct vote *vote_on_waiting(const struct company *company, double span_rounds)
{
	struct vote *votes = g_new(struct vote, company->works->len);

	for (guint i = 0; i < company->works->len; i++)
		votes[i] = vote_of(company, work_at(company, i), span_rounds);
	return votes;
}
