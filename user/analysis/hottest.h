/* The functions and the unnamed files that have the most samples. */
#pragma once

#include "analysis/calltree.h"
#include "analysis/diagnosis.h"

/* `node_counts` has the samples of each node of the tree. */
void find_hottest(struct diagnosis *diagnosis, const struct calltree *tree,
		  const int64_t *node_counts);

/* The same for samples off the CPU. */
void find_longest_waits(struct diagnosis *diagnosis, const struct calltree *tree,
			const int64_t *node_counts);
