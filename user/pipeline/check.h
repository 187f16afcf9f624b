/* The recorded steps that broke a rule. */
#pragma once

#include "pipeline/order.h"

/* More are counted, but not listed. */
#define MAX_VIOLATIONS 10000

/* The first place in one rule at which one step broke it. */
struct violation {
	int64_t step;
	const struct precedence *broken;
};

struct violations {
	GArray *list; /* of struct violation; the caller frees it */
	int64_t count, steps;
};

struct violations check_steps(const struct pipeline *pipeline, const struct order *order);
