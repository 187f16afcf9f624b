/* How much of the job's time some of its work costs. `chosen` has an item for each work. */
#pragma once

#include "holdups/split.h"

/* A share of the stretch. */
struct estimate {
	double share;
	double error;	/* its standard error */
	double threads; /* how many did that work side by side, on average */
};

/* What is left of it if chance was against us. */
static inline double least_of(struct estimate estimate)
{
	return estimate.share - 1.5 * estimate.error;
}

/* The time in which only such work was done, by `most` threads or fewer. It needs exact company. */
struct estimate time_alone(const struct company *company, const bool *chosen, int64_t most);

/* All the time that such work took, if that many threads do it side by side. */
struct estimate time_in(const struct company *company, const bool *chosen, int64_t threads);

/* The time for which each of the other workers waited, less a share that is accounted for. */
struct estimate time_waited(const struct company *company, int64_t threads, double accounted);

/* Work that others wait for costs no more than it takes, nor than they wait. */
struct estimate lesser_of(struct estimate a, struct estimate b);

/* How far apart two samples may be to tell of each other: in long steps, and in short ones. */
#define LONG_SPAN_ROUNDS 1.0
#define SHORT_SPAN_ROUNDS 0.12

/*
 * For each work, the share of the other workers that waited meanwhile. Where the company is not
 * exact, it goes by the neighbours, and trusts one less the more `span_rounds` lie between them.
 */
struct vote *vote_on_waiting(const struct company *company, double span_rounds);
