/*
 * Compares each part of a worker's time in one step with the same part of its peers' time, so that
 * noise in one part cannot hide an excess in another.
 */
#pragma once

#include "model/timeline.h"

/* A part is judged together with those that are shown under it, as waking is under a sleep. */
static inline int64_t judged_ns(const int64_t *part_ns, enum part judged)
{
	int64_t sum_ns = 0;

#pragma GCC unroll 16
	for (enum part part = 0; part < PART_COUNT; part++)
		sum_ns += part_table[part].shown_as == judged ? part_ns[part] : 0;
	return sum_ns;
}

/* Whether the program spends it. The other parts are taken from the program. */
static inline bool part_is_own(enum part part)
{
	return part_table[part].shown_as == PART_RUNNING ||
	       part_table[part].shown_as == PART_BLOCKED;
}

static inline int64_t own_work_ns(const int64_t *part_ns)
{
	return judged_ns(part_ns, PART_RUNNING) + judged_ns(part_ns, PART_BLOCKED);
}

struct excesses {
	int64_t ns[PART_COUNT]; /* negative where the peers had more */
};

/*
 * Fills in one for each share of a step that begins with `serial_ns` of a master's work. A share
 * that is alone has no peers, and no excess.
 */
void find_excesses(const struct share *const *shares, size_t count, int64_t serial_ns,
		   struct excesses *excesses);
