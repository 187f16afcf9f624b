/* One thread of an MPI job: its latest calls, and the turns of the loop that they make up. */
#pragma once

#include "steps/loop.h"

struct turn {
	struct arrival arrival;
	bool follows_on; /* no turn was missed before it */
};

struct rank {
	uint32_t worker, pid;
	int64_t job;
	bool in_call;
	bool ended;
	GArray *calls; /* since its turn began; without a loop, all that there is room for */

	bool loops; /* the rest holds only then */
	struct loop loop;
	struct loop_place place;
	bool in_turn; /* `calls` begins with one, and no mark has been missed since */
	bool follows_on;
	guint fewest_calls;    /* in a turn */
	GQueue turns;	       /* that are over, until the other ranks' are too */
	int64_t missed_turns;  /* since its last step */
	int64_t steps_apart;   /* in a row, in which it alone was out of step with the leader */
	int64_t surplus_turns; /* that it has had more than the others */
};

struct rank *rank_create(const struct worker *worker);
void rank_destroy(void *rank);

/* With `room` calls already, it forgets the older half. */
void rank_add_call(struct rank *rank, const struct call *call, guint room);

int64_t rank_work_ns(const struct rank *rank);

/* From its oldest call to its latest. */
int64_t rank_span_ns(const struct rank *rank);

/* Makes turns of the calls so far, and of all later ones. */
void rank_enter_loop(struct rank *rank, const struct loop *loop);

/* The last turn has no next one to end it, so it is taken to be as short as any was. */
void rank_end_last_turn(struct rank *rank);

/* Drops the turns that are left. */
void rank_leave_loop(struct rank *rank);
