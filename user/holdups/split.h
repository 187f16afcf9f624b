/* Finds the functions whose samples have more of some trait than the rest, beyond chance. */
#pragma once

#include "holdups/code.h"

/* What one work says of a trait. */
struct vote {
	double value;  /* from 0 to 1 */
	double weight; /* 1 for a sure sample, and 0 to leave the work out */
};

struct tally {
	double sum, weight, squared_weight;
	double share; /* of the stretch */
};

void tally_add(struct tally *tally, struct vote vote, double share);

static inline double tally_mean(const struct tally *tally)
{
	return ratio(tally->sum, tally->weight);
}

/* The true mean is hardly lower. */
double tally_least_mean(const struct tally *tally);

/* Marks the works that are in such functions, each with a mean of `least_mean` or more. */
bool split_by_code(const struct company *company, const struct code *code, const struct vote *votes,
		   double least_mean, bool *chosen);

/*
 * Marks the works of one function that takes about `share` of the stretch, and has more of the
 * trait than the rest, if not beyond chance.
 */
bool split_by_size(const struct company *company, const struct code *code, const struct vote *votes,
		   double share, bool *chosen);
