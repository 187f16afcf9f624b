/* Turns marks into steps. */
#pragma once

#include "steps/sink.h"

struct steps;

/* Steps that the program or the user names are of `named_source`, and called `name`. */
struct steps *steps_create(struct sink *sink, enum step_source named_source, const char *name);
void steps_destroy(struct steps *steps);

/* Takes all threads' marks, oldest first. */
void steps_add(struct steps *steps, const struct mark_record *mark);

/* In one order with the marks. */
void steps_annotate(struct steps *steps, const struct annotation_record *annotation);

void steps_end_thread(struct steps *steps, uint32_t thread);

/* Gives back the room for teams, once the older steps are no longer in the recording. */
void steps_forget_teams(struct steps *steps);

/* Writes the steps that are over, though no later mark has shown it yet. */
void steps_finish(struct steps *steps);
