/* Turns marks into steps. */
#pragma once

#include "steps/iterations.h"

struct steps;

struct steps_options {
	/* Of the steps that the program or the user names. */
	enum step_source named_source;
	const char *name;

	enum iteration_use iterations;
};

struct steps *steps_create(struct sink *sink, const struct steps_options *options);
void steps_destroy(struct steps *steps);

/* Takes all threads' marks, oldest first. */
void steps_add(struct steps *steps, const struct mark_record *mark);

/* In one order with the marks. */
void steps_annotate(struct steps *steps, const struct annotation_record *annotation);

/* The stack of a sample that waits in the probed call at that CALL_PLACE. */
void steps_see_wait(struct steps *steps, uint32_t place, const struct stack *stack);

void steps_end_thread(struct steps *steps, uint32_t thread);

/* Gives back the room for teams, once the older steps are no longer in the recording. */
void steps_forget_teams(struct steps *steps);

/* Writes the steps that are over, though no later mark has shown it yet. */
void steps_finish(struct steps *steps);
