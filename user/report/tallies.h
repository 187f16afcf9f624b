/* Counts by a 63-bit key, for millions of additions among which the same keys come close together.
 */
#pragma once

#include "base/ranked.h"

#define RECENT_TALLY_BITS 13

/* Zero it, and give it a list. */
struct tallies {
	GArray *list; /* of struct ranked; a key may be in it many times */
	struct ranked recent[1 << RECENT_TALLY_BITS];
};

static inline void tallies_add(struct tallies *tallies, int64_t key, int64_t count)
{
	struct ranked *recent = &tallies->recent[keyed_hash(key) >> (32 - RECENT_TALLY_BITS)];

	if (recent->number != key) {
		if (recent->count)
			g_array_append_vals(tallies->list, recent, 1);
		*recent = (struct ranked){ .number = key };
	}
	recent->count += count;
}

/* Afterwards the list has all that was added. */
void tallies_flush(struct tallies *tallies);

/* Sorts such a list, and leaves each key once. */
void merge_tallies(GArray *list);
