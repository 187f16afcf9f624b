/* Finds the code in which a late worker spent its extra time, by comparing stacks. */
#pragma once

#include "analysis/calltree.h"
#include "analysis/diagnosis.h"
#include "analysis/selection.h"

struct blame {
	enum thread_state state; /* in which the extra time was spent */
	GHashTable *stacks;
	int64_t late_shares; /* the number of one worker's steps that each side stands for */
	int64_t usual_shares;

	/* From blame_functions() */
	int64_t samples;     /* of the late side, in that state */
	int64_t own_samples; /* those in code that the usual side hardly runs */
};

void blame_init(struct blame *blame, enum thread_state state);
void blame_clear(struct blame *blame);
void blame_add(struct blame *blame, const struct sample *sample, bool late);

/* Appends the functions' names, the largest excess first. */
void blame_functions(struct blame *blame, const struct calltree *tree, struct diagnosis *diagnosis,
		     GArray *names);

/* Appends the names in the late side's commonest stack, root first. */
void blame_stack(const struct blame *blame, const struct calltree *tree,
		 struct diagnosis *diagnosis, GArray *names);
