/* Tells lateness from chance. */
#pragma once

#include "base/base.h"

/* The chance that Student's t exceeds `t`. */
double t_tail(double t, int freedom);

double mean_of(const double *values, int count);

/* Of a sample; 0 for fewer than two values. */
double variance_of(const double *values, int count);

/* How alike neighbouring blocks are: near 0 under independent noise, near 1 under a slow drift. */
double likeness_of(const double *means, int count);

/* The chance of at least `hits` in `tries`, each with the chance `each`. */
double chance_of_hits(int64_t hits, int64_t tries, double each);
