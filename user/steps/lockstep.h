/*
 * The ranks that go through one loop together. Their turns are matched by count, since a rank may
 * be a few turns ahead of one that is not its neighbour; only after missed marks does the time
 * decide.
 */
#pragma once

#include "steps/emit.h"
#include "steps/rank.h"

struct lockstep {
	GPtrArray *ranks; /* of struct rank; none without a loop */
	guint ready;	  /* how many of them have a turn that is over */
	GArray *arrivals;
};

void lockstep_init(struct lockstep *lockstep);
void lockstep_clear(struct lockstep *lockstep);

/* Call it when its ranks have changed, or have ended turns unseen by lockstep_add_call(). */
void lockstep_recount(struct lockstep *lockstep);

void lockstep_add_call(struct lockstep *lockstep, struct rank *rank, const struct call *call,
		       guint room);

/* If every rank is through a turn, leaves them in `arrivals`, and sets the ending's times. */
bool lockstep_next(struct lockstep *lockstep, struct ending *ending);

/* The most turns by which one rank can lead another while each waits for its neighbours. */
int64_t lockstep_slack(guint ranks);
