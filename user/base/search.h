/* The binary search that finds what holds an address or a time. */
#pragma once

#include "base/base.h"

/*
 * How many items of a GArray of `type`, sorted by `member`, have it at or before `key`. The last
 * such item is at that number less one, and the first later item at that number.
 */
#define count_at_or_before(type, member, array, key)                                               \
	({                                                                                         \
		size_t low_ = 0, high_ = (array)->len;                                             \
                                                                                                   \
		while (low_ < high_) {                                                             \
			size_t middle_ = (low_ + high_) / 2;                                       \
                                                                                                   \
			if (g_array_index(array, type, middle_).member <= (key))                   \
				low_ = middle_ + 1;                                                \
			else                                                                       \
				high_ = middle_;                                                   \
		}                                                                                  \
		low_;                                                                              \
	})
