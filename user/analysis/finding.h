/* An accusation on its way to becoming a straggler: where, why, and in which code. */
#pragma once

#include "analysis/accuse.h"
#include "analysis/blame.h"

/* Slow steps are rare if they are fewer than one in this many. */
#define RARE_ONE_IN 4

struct finding {
	const struct accusation *accusation;
	struct straggler straggler;
	uint32_t thread; /* who and where it mostly was */
	uint32_t core;
	enum part part;
	int64_t excess_ns; /* of that part, in all */
	bool of_main_source;
	struct blame blame; /* has no stacks unless code can be at fault */
};

/* Fills in all that the evidence alone can tell. */
void finding_open(struct finding *finding, const struct inquiry *inquiry,
		  const struct accusation *accusation);

/* Settles the cause and the functions, once the blame has its samples. */
void finding_close(struct finding *finding, const struct inquiry *inquiry);

/* For extra running time, this is the cause that leaves open whether code or core is at fault. */

struct parts parts_per_step(const int64_t *part_ns, int64_t steps);

/* Says who the culprit is, and whose side it is on. */
void name_culprit(const struct inquiry *inquiry, uint32_t host, uint32_t culprit,
		  struct straggler *straggler);

/* Whether the late side's own code accounts for so much extra running time. */
bool code_explains(const struct inquiry *inquiry, const struct blame *blame, int64_t excess_ns);

/* Orders struct stragglers. */
int stragglers_worst_first(const void *first, const void *second);
