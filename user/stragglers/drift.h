/*
 * How far a worker's mean lateness may stray by chance. Speeds drift, and one worker's blocks of
 * steps say little about how slowly; but all its peers drift alike, and together they say more.
 */
#pragma once

#include "summary/step_sums.h"

/* The means of a worker's blocks of steps, in order. */
struct series {
	int count;
	double means[BLOCKS];
};

struct drift;

/* From those of `all` that have `count` blocks, which is 2 or more. g_free() takes the result. */
struct drift *drift_create(const GArray *all, int count);

int drift_count(const struct drift *drift);

/* From 0 to 1: how much a block is like the one before it. */
double drift_likeness(const struct drift *drift);

/* The chance of so high a mean in a series whose true mean is 0. */
double drift_chance(const struct drift *drift, const struct series *series);
