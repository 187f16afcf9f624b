/* The parts of a thread's time as a table, and sums over it. The rows are in time_parts.h. */
#pragma once

#include "base/base.h"
#include "time_parts.h"

struct part_kind {
	const char *name;
	const char *field; /* of a column or of JSON: the name with its unit */
	enum thread_state state;
	enum part shown_as;
};

#define PART_KIND(id, text, its_state, shown)                                                      \
	{ .name = (text), .field = text "_ns", .state = (its_state), .shown_as = PART_##shown },

/* In the header, so that the compiler unrolls the sums below. */
static const struct part_kind part_table[PART_COUNT] = { EACH_PART(PART_KIND) };

/* Whether a straggler's lateness lists it, rather than count it under another. */
static inline bool part_is_shown(enum part part)
{
	return part_table[part].shown_as == part;
}

static inline int64_t sum_of_parts(const int64_t *part_ns)
{
	int64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += part_ns[part];
	return sum_ns;
}

static inline int64_t time_in_state(const int64_t *part_ns, enum thread_state state)
{
	int64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += part_table[part].state == state ? part_ns[part] : 0;
	return sum_ns;
}

static inline int64_t runnable_of(const int64_t *part_ns)
{
	return time_in_state(part_ns, THREAD_RUNNABLE);
}

static inline int64_t on_cpu_of(const int64_t *part_ns)
{
	return time_in_state(part_ns, THREAD_ON_CPU);
}
