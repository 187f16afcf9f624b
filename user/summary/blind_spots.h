/* What the stacks do not show: code with no name, callers that were cut off, and scripts. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/calltree.h"

/* The counts are as for find_hottest(). */
void find_blind_spots(struct diagnosis *diagnosis, const struct calltree *tree,
		      const int64_t *node_counts, const int64_t *waiting_counts);
