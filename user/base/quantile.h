/* Medians and other quantiles. */
#pragma once

#include "base/base.h"

/* Sorts the values, which are int64_t. 0 if there are none. */
int64_t quantile_of(GArray *values, double share);

static inline int64_t median_or(GArray *values, int64_t otherwise)
{
	return values->len ? quantile_of(values, 0.5) : otherwise;
}

/* Two places in a sorted list, or one twice. The median is the mean of what they hold. */
struct middle {
	size_t low, high;
};

/* Of all `count` items but the one in place `rank`. One that is alone gets its own place. */
static inline struct middle middle_of_others(size_t count, size_t rank)
{
	if (count < 2)
		return (struct middle){ rank, rank };
	size_t low = (count - 2) / 2, high = (count - 1) / 2;

	return (struct middle){ low + (low >= rank), high + (high >= rank) };
}
