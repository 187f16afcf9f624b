/*
 * The ranks that go through one loop together. Their turns are matched by count, since a rank may
 * be a few turns ahead of one that is not its neighbour. The time decides after missed marks.
 */
#pragma once

#include "steps/emit.h"
#include "steps/rank.h"

struct lockstep {
	GPtrArray *ranks; /* of struct rank, the busiest first; none without a loop */
	guint ready;	  /* how many of them have a turn that is over */
	GArray *arrivals; /* this and the next: of the last step */
	int64_t missed;	  /* the steps just before it */
};

void lockstep_init(struct lockstep *lockstep);
void lockstep_clear(struct lockstep *lockstep);

/* Call it when its ranks have changed, or have ended turns unseen by lockstep_add_call(). */
void lockstep_recount(struct lockstep *lockstep);

void lockstep_add_call(struct lockstep *lockstep, struct rank *rank, const struct call *call,
		       guint room);

/* If every rank is through a turn, leaves them in `arrivals`, and sets the ending's times. */
bool lockstep_next(struct lockstep *lockstep, struct ending *ending);

/* Whether the rank has got so far ahead that it cannot be waiting for the others. */
bool lockstep_is_broken(const struct lockstep *lockstep, const struct rank *rank);

/* The most turns by which one rank can lead another while each waits for its neighbours. */
int64_t lockstep_slack(guint ranks);
