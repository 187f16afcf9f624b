/* Made-up MPI jobs in which each rank waits only for its neighbours. Their marks are recorded. */
#pragma once

#include "diagnosis/diagnosis.h"

enum topology {
	TOPOLOGY_RING,
	TOPOLOGY_GRID,
	TOPOLOGY_NONE, /* nobody waits for anyone, as in a farm of tasks */
	TOPOLOGY_COUNT,
};

struct ring {
	uint32_t seed;
	enum topology topology;
	int ranks;
	int turns;    /* [120] */
	int origin;   /* the rank with the fault */
	double delay; /* its extra work, in turns */
	int every;    /* in every Nth turn; 0 for all */
	bool by_side; /* there is a call for each neighbour, all from one place */
	int lost_at;  /* the turn of rank 0 in which marks were lost; or 0 */
};

/* Each turn's work is 5 ms, with 3% of jitter. */
struct diagnosis *diagnose_ring(const struct ring *options);

/* In how many of so many jobs, each with another origin, the first finding names that rank. */
int count_named_origins(struct ring options, int trials);
