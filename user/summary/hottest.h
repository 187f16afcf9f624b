/* The functions that have the most samples. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/calltree.h"

/* `node_counts` has the samples of each node of the tree, and `waiting_counts` those that spun. */
void find_hottest(struct diagnosis *diagnosis, const struct calltree *tree,
		  const int64_t *node_counts, const int64_t *waiting_counts);

/* The same for samples off the CPU. Adds struct function_summary to `list`. */
void find_longest_waits(struct diagnosis *diagnosis, const struct calltree *tree,
			const int64_t *node_counts, GArray *list);

/*
 * Every wait ends in the kernel's scheduler by way of the C library, which says nothing but for the
 * function by which it was entered: `call`, or NULL. Returns the node that called that.
 */
uint32_t waiting_caller(const struct calltree *tree, uint32_t leaf, const char **call);
