/* What a run profiles, and how. */
#pragma once

#include "base/base.h"

struct session_options {
	/* At most one of the first three; with none, everything is profiled. */
	GArray *pids; /* of uint32_t */
	const char *cgroup;
	char **command;
	bool no_children;

	const char *source; /* or NULL for the first that is allowed */
	int frequency_hz;
	const struct counted_event *event; /* or NULL for time */
	int64_t duration_ns;		   /* or 0 */
	int64_t every_ns;		   /* the length of one recording of many; or 0 */
	bool fixed_order;
	uint32_t seed;
	const char *step;  /* as the user gave it */
	bool step_is_auto; /* with or without a word after it */
	int64_t window_ns;
	bool probes;
	bool only_stacks;  /* no output needs more */
	GPtrArray *wanted; /* of struct wanted */
	uint32_t stack_limit_bytes;
	bool wall;
	bool lines;
	bool unsafe_kernel;
	bool verbose;
};
