/*
 * Remembers roughly when the recent samples and readings were taken. Most short steps hold none,
 * and need no query to label them. Only this folder uses it.
 */
#pragma once

#include "base/base.h"

/* A bit stands for 16 µs, and a word for a millisecond; the words go round in four seconds. */
#define INSTANT_BIT_SHIFT 14
#define INSTANT_WORD_SHIFT (INSTANT_BIT_SHIFT + 6)
#define INSTANT_WORDS 4096

/* Beside a step of this many words, a query costs nothing to speak of. */
#define MAX_WORDS_SEARCHED 16

/* Zero at first. */
struct instants {
	struct instant_word {
		int64_t number;
		uint64_t bits;
	} words[INSTANT_WORDS];
};

static inline int instant_bit(int64_t time_ns)
{
	return (int)(time_ns >> INSTANT_BIT_SHIFT & 63);
}

static inline void instants_add(struct instants *instants, int64_t time_ns)
{
	int64_t number = time_ns >> INSTANT_WORD_SHIFT;
	struct instant_word *word = &instants->words[number & (INSTANT_WORDS - 1)];

	if (word->number < number)
		*word = (struct instant_word){ .number = number };
	if (word->number == number)
		word->bits |= UINT64_C(1) << instant_bit(time_ns);
}

/* False only if it is certain that none lies in that time. */
static inline bool instants_may_lie_in(const struct instants *instants, int64_t from_ns,
				       int64_t until_ns)
{
	int64_t first = from_ns >> INSTANT_WORD_SHIFT, last = until_ns >> INSTANT_WORD_SHIFT;

	if (last - first > MAX_WORDS_SEARCHED)
		return true;
	for (int64_t number = first; number <= last; number++) {
		const struct instant_word *word = &instants->words[number & (INSTANT_WORDS - 1)];
		uint64_t bits = word->bits;

		bits &= number == first ? UINT64_MAX << instant_bit(from_ns) : UINT64_MAX;
		bits &= number == last ? UINT64_MAX >> (63 - instant_bit(until_ns)) : UINT64_MAX;
		if (word->number > number || (word->number == number && bits))
			return true;
	}
	return false;
}
