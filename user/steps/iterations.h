/* Makes steps of the turns of a job's main loop, once its ranks' calls have shown one. */
#pragma once

#include "steps/emit.h"

enum iteration_use {
	ITERATIONS_WHERE_NEEDED, /* where ranks wait in calls that are no barriers of the job */
	ITERATIONS_ALWAYS,
	ITERATIONS_NEVER,
};

struct iterations;

struct iterations *iterations_create(struct emitter *emitter, enum iteration_use use);
void iterations_destroy(struct iterations *iterations);

/* For both, the worker has been advanced to the mark. */
void iterations_call(struct iterations *iterations, struct worker *worker,
		     const struct mark_record *mark);
void iterations_return(struct worker *worker, uint32_t generation, bool met);

/* The worker will mark no more. */
void iterations_forget(struct iterations *iterations, struct worker *worker);

/* The program has begun to mark its own steps. */
void iterations_stop(struct iterations *iterations);
