/* The slow steps taken together, whoever was late in each. */
#pragma once

#include "analysis/blame.h"
#include "analysis/inquiry.h"

struct slow_pool {
	struct blame blame;
	enum part part; /* that made most of their lateness */
	int64_t excess_ns;
};

bool inquiry_is_slow(const struct inquiry *inquiry, size_t index);

/* Lists the slowest steps, and readies the pool for samples. */
void slow_pool_open(struct slow_pool *pool, struct inquiry *inquiry);

/* The late workers' samples in slow steps are compared with everyone's in the other steps. */
void slow_pool_add(struct slow_pool *pool, const struct inquiry *inquiry,
		   const struct sample *sample);
void slow_pool_close(struct slow_pool *pool, struct inquiry *inquiry);
