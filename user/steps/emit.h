/* Writes a team's arrivals as one step. */
#pragma once

#include "steps/worker.h"

struct emitter {
	struct sink *sink;
	GHashTable *sites; /* of struct known_site */
	GHashTable *teams; /* the set of those seen */
	int64_t next_number;
	bool has_named_steps;
};

struct ending {
	enum step_source source;
	const char *name; /* of a named step; NULL at a barrier */
	int64_t number;	  /* of a named step */
	uint32_t generation;
	int64_t end_ns;
};

void emitter_init(struct emitter *emitter, struct sink *sink);
void emitter_clear(struct emitter *emitter);

/* Their rows may no longer be in the recording. */
void emitter_forget_teams(struct emitter *emitter);

/* Leaves the step out, and counts it, unless every leg lies wholly in the ending's generation. */
void emit_step(struct emitter *emitter, const GArray *arrivals, const struct ending *ending);
