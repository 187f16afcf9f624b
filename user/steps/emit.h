/* Writes a team's arrivals as one step. */
#pragma once

#include "steps/sites.h"

struct emitter {
	struct sink *sink;
	struct sites *sites;
	int64_t next_number;
	bool has_named_steps;
};

struct ending {
	enum step_source source;
	const char *name; /* of a step that the user has named */
	int64_t number;	  /* of such a step, or of an iteration */
	uint32_t generation;
	int64_t end_ns;
	int64_t start_ns; /* of an iteration; any other step begins with its earliest leg */
};

/* Leaves the step out, and counts it, unless every leg lies wholly in the ending's generation. */
void emit_step(struct emitter *emitter, const GArray *arrivals, const struct ending *ending);
