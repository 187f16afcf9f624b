/* Makes one team's steps of the marks that the user asked for: cprof_step(), or --step's probe. */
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

/*
 * The number of the step that the worker is in or, for NULL, of the newest. NO_STEP if there is
 * none, or if a later one may have been missed.
 */
int64_t named_steps_present(const struct named_steps *steps, const struct worker *worker,
			    uint32_t generation);

/* The worker will mark no more. */
void named_steps_forget(struct named_steps *steps, struct worker *worker);

/* Takes the worker, with the step that it is in, from the team that it had. */
void named_steps_adopt(struct named_steps *steps, struct worker *worker);
