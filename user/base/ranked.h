/* Sorts by number. qsort() would be half of the time that a report spends on many workers. */
#pragma once

#include "base/base.h"

struct ranked {
	int64_t number;
	union { /* for the caller: whose number it is, or how often it came */
		size_t index;
		int64_t count;
	};
};

/* Smallest first. Equal ones keep their order. */
void sort_ranked(struct ranked *items, size_t count);
