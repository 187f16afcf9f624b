/* How large the rings may be, within what a user may lock. */
#pragma once

#include "base/base.h"

struct perf_plan {
	GArray *cpus;	      /* of int: those that get rings */
	bool all_cpus;	      /* else only those that the target is bound to */
	size_t sample_bytes;  /* of each CPU's ring for samples */
	size_t switch_bytes;  /* and of that for all else */
	uint32_t stack_bytes; /* that each sample copies */
};

/* The caller frees `cpus`. Each `halvings` halves the rings, for another try. False past the least.
 */
bool plan_rings(struct perf_plan *plan, const GArray *pids, uint32_t stack_limit_bytes,
		int halvings);
