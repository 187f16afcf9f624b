/* Makes steps of the marks that the user asked for: cprof_step(), or the probe of --step. */
#pragma once

#include "steps/emit.h"

struct named_steps;

struct named_steps *named_steps_create(struct emitter *emitter, GHashTable *workers,
				       enum step_source source, const char *name);
void named_steps_destroy(struct named_steps *steps);

/* Both advance the worker. */
void named_steps_begin(struct named_steps *steps, struct worker *worker,
		       const struct mark_record *mark);
void named_steps_arrive(struct worker *worker, const struct mark_record *mark);

/* The worker will mark no more. */
void named_steps_forget(struct named_steps *steps, struct worker *worker);
