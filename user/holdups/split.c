#include "holdups/split.h"

#include <math.h>

/* In standard errors. The first allows for trying some hundreds of functions. */
#define BEYOND_CHANCE 3.5
#define LIKELY 2.0
#define MORE_THAN_NOT 0.3

#define MAX_SPLITS 8

/* Of the stretch. A smaller function would not change a saving. */
#define MIN_SHARE 0.02

/* Further functions have at least this share of the first one's mean. */
#define ALIKE 0.6

/* Both shares rest on samples, so one may be this many times the other and still be the same. */
#define ABOUT 1.5

#define NO_FUNCTION G_MAXUINT

void tally_add(struct tally *tally, struct vote vote, double share)
{
	tally->sum += vote.weight * vote.value;
	tally->weight += vote.weight;
	tally->squared_weight += vote.weight * vote.weight;
	tally->share += share;
}

/* How many sure samples it is worth. */
static double worth_of(const struct tally *tally)
{
	return ratio(tally->weight * tally->weight, tally->squared_weight);
}

/* Wilson's bound. No value between 0 and 1 varies more than a coin with its mean does. */
double tally_least_mean(const struct tally *tally)
{
	double count = worth_of(tally), mean = tally_mean(tally), prior = LIKELY * LIKELY;

	return (count * mean + prior / 2 - LIKELY * sqrt(count * mean * (1 - mean) + prior / 4)) /
	       (count + prior);
}

/* In standard errors, by how much the part's mean exceeds that of the rest of the whole. */
static double contrast_of(const struct tally *part, const struct tally *whole)
{
	struct tally rest = { .sum = whole->sum - part->sum,
			      .weight = whole->weight - part->weight,
			      .squared_weight = whole->squared_weight - part->squared_weight };
	double mean = tally_mean(whole);

	if (rest.weight < whole->weight * DBL_EPSILON * 1e6 || !worth_of(part) || !worth_of(&rest))
		return 0;
	return ratio(tally_mean(part) - tally_mean(&rest),
		     sqrt(mean * (1 - mean) * (1 / worth_of(part) + 1 / worth_of(&rest))));
}

struct poll {
	const struct company *company;
	const struct code *code;
	const struct vote *votes;
	bool *chosen;
};

/* By function, and last the whole. The works that are chosen already have no vote. */
static struct tally *count_votes(const struct poll *poll)
{
	guint count = code_function_count(poll->code);
	struct tally *tallies = g_new0(struct tally, count + 1);

	for (guint i = 0; i < poll->company->works->len; i++) {
		double share = work_at(poll->company, i)->share;

		if (poll->chosen[i] || poll->votes[i].weight <= 0)
			continue;
		tally_add(&tallies[count], poll->votes[i], share);
		array_each(guint, function, functions_in(poll->code, i))
			tally_add(&tallies[*function], poll->votes[i], share);
	}
	return tallies;
}

static void choose(const struct poll *poll, guint wanted)
{
	for (guint i = 0; i < poll->company->works->len; i++)
		array_each(guint, function, functions_in(poll->code, i))
			poll->chosen[i] |= *function == wanted && poll->votes[i].weight > 0;
}

/* Of those that are as pure, the largest has the highest bound. */
static guint purest(const struct tally *tallies, guint count, double least_mean)
{
	guint best = NO_FUNCTION;

	for (guint i = 0; i < count; i++) {
		const struct tally *tally = &tallies[i];

		if (tally_mean(tally) >= least_mean &&
		    tally->share * tally_mean(tally) >= MIN_SHARE &&
		    contrast_of(tally, &tallies[count]) >= BEYOND_CHANCE &&
		    (best == NO_FUNCTION ||
		     tally_least_mean(tally) > tally_least_mean(&tallies[best])))
			best = i;
	}
	return best;
}

bool split_by_code(const struct company *company, const struct code *code, const struct vote *votes,
		   double least_mean, bool *chosen)
{
	struct poll poll = { .company = company, .code = code, .votes = votes };
	int splits = 0;

	for (poll.chosen = chosen; splits < MAX_SPLITS; splits++) {
		g_autofree struct tally *tallies = count_votes(&poll);
		guint best = purest(tallies, code_function_count(code), least_mean);

		if (best == NO_FUNCTION)
			break;
		least_mean = MAX(least_mean, ALIKE * tally_mean(&tallies[best]));
		choose(&poll, best);
	}
	return splits > 0;
}

bool split_by_size(const struct company *company, const struct code *code, const struct vote *votes,
		   double share, bool *chosen)
{
	struct poll poll = { .company = company, .code = code, .votes = votes };
	guint count = code_function_count(code), best = NO_FUNCTION;
	double best_contrast = MORE_THAN_NOT;

	poll.chosen = chosen;
	g_autofree struct tally *tallies = count_votes(&poll);

	for (guint i = 0; i < count; i++) {
		double contrast = contrast_of(&tallies[i], &tallies[count]);

		if (tallies[i].share < ABOUT * share && share < ABOUT * tallies[i].share &&
		    contrast > best_contrast) {
			best = i;
			best_contrast = contrast;
		}
	}
	if (best != NO_FUNCTION)
		choose(&poll, best);
	return best != NO_FUNCTION;
}
