/* Tells more work from a slow core by the instructions that were counted. */
#pragma once

#include "stragglers/candidates.h"

/* Sets the straggler's `instructions` and `cycles`, and settles a cause that is still in doubt. */
void judge_by_counters(const struct analysis *analysis, const struct candidate *candidate,
		       struct straggler *straggler);
