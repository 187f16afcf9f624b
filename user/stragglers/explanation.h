/* A candidate on its way to becoming a straggler: where, why, and in which code. */
#pragma once

#include "stragglers/candidates.h"
#include "summary/stack_diff.h"

/* Slow steps are rare if they are fewer than one in this many. */
#define RARE_ONE_IN 4

struct explanation {
	const struct candidate *candidate;
	struct straggler straggler;
	uint32_t thread; /* who and where it mostly was */
	uint32_t core;
	enum part part;
	int64_t excess_ns; /* of that part, in all */
	bool of_main_source;
	bool in_own_code;	/* its extra running lies in functions that its peers hardly run */
	double compared_share;	/* of the steps in which it was late */
	struct stack_diff diff; /* has no stacks unless code can be at fault */
};

/* Fills in all that the sums alone can tell. */
void explanation_open(struct explanation *explanation, const struct analysis *analysis,
		      const struct candidate *candidate);

/* Settles the cause and the functions, once the stack diff has its samples. */
void explanation_close(struct explanation *explanation, const struct analysis *analysis);

/* Sets all that says how late it is, from the sum of each part over that many steps. */
void set_lateness(struct straggler *straggler, const int64_t *part_ns, int64_t steps);

/* Says which task took the CPU, and whose side it is on. */
void name_delaying_task(const struct analysis *analysis, uint32_t host, uint32_t task,
			struct straggler *straggler);

/* Whether the late side's own code accounts for so much extra running time. */
bool code_explains(const struct analysis *analysis, const struct stack_diff *diff,
		   int64_t excess_ns);

/* Orders struct stragglers. */
int stragglers_worst_first(const void *first, const void *second);
