/* What the parts of a comparison share. */
#pragma once

#include "compare/comparison.h"

/* Each run is cut into this many stretches, whose differences show how much it wanders. */
#define STRETCHES 10
#define NO_STRETCH (-1)

/* One quantity, in each stretch of one run. */
struct series {
	double values[STRETCHES];
	int count;
};

/* How one run is cut up. */
struct stretches {
	struct series units; /* its steps or seconds, or parts of the one run */
	int *of_step;	     /* by index in the timeline; NULL if it is cut by time */
};

/* The samples of a function or a stack. */
struct tally_by_stretch {
	uint32_t samples[SIDES][STRETCHES];
};

static inline void tally_add(struct tally_by_stretch *sum, const struct tally_by_stretch *tally)
{
	for (int side = 0; side < SIDES; side++)
		for (int i = 0; i < STRETCHES; i++)
			sum->samples[side][i] += tally->samples[side][i];
}

/* Whether a difference exceeds `floor_ns` by more than the runs' own wandering explains. */
enum change judge_series(const struct measure *measure, const struct series series[SIDES],
			 double floor_ns);

/* `tests` is how many tallies are being judged, since each has its chance to stray. */
struct measure judge_tally(const struct comparison *comparison, const struct stretches cuts[SIDES],
			   const struct tally_by_stretch *tally, int64_t tests);

void compare_stacks(struct comparison *comparison, const struct selection *selection,
		    const struct stretches cuts[SIDES]);

/* `tallies` has the samples that end at each node of the flame. */
void compare_functions(struct comparison *comparison, const struct stretches cuts[SIDES],
		       const GArray *tallies);
void compare_findings(struct comparison *comparison);
void word_comparison(struct comparison *comparison);
