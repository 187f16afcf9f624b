/* The call paths that have the most samples, callees included. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/calltree.h"

/* `node_counts` has the samples of each node of the tree. */
void find_call_paths(struct diagnosis *diagnosis, const struct calltree *tree,
		     const int64_t *node_counts);
