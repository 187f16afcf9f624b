/*
 * A late worker's code shows in a few thousand of its samples. So where a run has far more, stacks
 * are compared in a random spread of its steps, and in all the slow ones.
 */
#pragma once

#include "summary/analysis.h"

struct spread {
	double share; /* of the steps that are in it */
};

struct spread spread_of(const struct analysis *analysis);

/* The same for the same recording. */
static inline bool spread_holds(struct spread spread, size_t index)
{
	/* Stirred twice, so that the choice keeps step with no cycle of the job's. */
	guint draw = keyed_hash((int64_t)index + 1);

	return keyed_hash(draw ^ draw >> 15) <= spread.share * UINT32_MAX;
}

/* Visits at least the samples of those steps, and of the slow ones. */
void spread_scan(struct analysis *analysis, struct spread spread, visit_sample *visit,
		 void *context);
