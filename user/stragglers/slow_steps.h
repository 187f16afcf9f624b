/* The slow steps taken together, whoever was late in each. */
#pragma once

#include "stragglers/spread.h"
#include "summary/stack_diff.h"

struct slow_pool {
	struct spread spread;
	struct stack_diff diff;
	enum part part; /* that made most of their lateness */
	int64_t excess_ns;
};

bool analysis_is_slow(const struct analysis *analysis, size_t index);

/* Lists the slowest steps, and readies the pool for samples. */
void slow_pool_open(struct slow_pool *pool, struct analysis *analysis, struct spread spread);

/* The late workers' samples in slow steps are compared with everyone's in the other steps. */
void slow_pool_add(struct slow_pool *pool, const struct analysis *analysis,
		   const struct sample *sample);
void slow_pool_close(struct slow_pool *pool, struct analysis *analysis);
