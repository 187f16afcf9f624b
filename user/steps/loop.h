/*
 * Finds a job's main loop in the calls that its ranks have made. One call, the anchor, stands for
 * the loop: it comes after much of a rank's work, and comes most often. A turn of the loop begins
 * with that work, so whatever else an odd turn calls just makes it longer.
 */
#pragma once

#include "steps/worker.h"

struct call {
	struct call_site site;
	uint32_t cpu;
	bool may_be_barrier; /* it is a collective that nobody leaves early */
	bool is_barrier;     /* and the whole job met there */
	bool is_rooted;	     /* it is a collective that some may leave early */
	int64_t arrive_ns, depart_ns;
	struct leg leg; /* since the call before; without a generation if marks were missed */
};

/* One rank's view of the loop. */
struct loop {
	struct call_site anchor;
	int64_t hits;	  /* of the anchor in a turn, as for several neighbours; 0 if they vary */
	int64_t gap_ns;	  /* the usual work before the first of them; 0 if it is like the others' */
	int64_t least_ns; /* with less work before it, a hit only follows on the last */

	/* Of the calls in which it was found. */
	int64_t turns, from_ns, until_ns;
	int64_t work_ns; /* before the anchor */
};

struct loop_demands {
	int64_t turns;
	int64_t span_ns;
};

/* `calls` holds struct call. */
bool loop_find(const GArray *calls, struct loop_demands demands, struct loop *loop);

/* The same loop in another rank, which may be ahead or behind by `slack` turns. */
bool loop_follow(const GArray *calls, const struct loop *lead, int64_t slack, struct loop *loop);

/* Where a rank is in its loop. Zero at first, and again after missed marks. */
struct loop_place {
	int64_t hits;  /* of the anchor in this turn */
	bool by_count; /* this turn began with no work to speak of */
};

/* Whether a turn begins with the work before this call. */
bool loop_turns(const struct loop *loop, struct loop_place *place, const struct call *call);
