/* Finds the code in which a late worker spent its extra time, by comparing stacks. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/calltree.h"
#include "model/scan.h"

struct stack_diff {
	enum thread_state state; /* in which the extra time was spent */
	GHashTable *stacks;
	int64_t late_shares; /* the number of one worker's steps that each side stands for */
	int64_t usual_shares;

	/* From stack_diff_functions() */
	int64_t samples;     /* of the late side, in that state */
	int64_t own_samples; /* those in code that the usual side hardly runs */
};

void stack_diff_init(struct stack_diff *diff, enum thread_state state);
void stack_diff_clear(struct stack_diff *diff);
void stack_diff_add(struct stack_diff *diff, const struct sample *sample, bool late);

/* Appends the functions' names, the largest excess first. */
void stack_diff_functions(struct stack_diff *diff, const struct calltree *tree,
			  struct diagnosis *diagnosis, GArray *names);

/* Appends the names in the late side's commonest stack, root first. */
void stack_diff_stack(const struct stack_diff *diff, const struct calltree *tree,
		      struct diagnosis *diagnosis, GArray *names);
