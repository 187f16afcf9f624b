/*
 * Makes steps of arrivals at barriers and departures from them. Nothing in a mark says which
 * round of a barrier it belongs to, but nobody leaves before all have come: so the first departure
 * ends a meeting, and whoever is there at that moment is the team.
 */
#pragma once

#include "steps/emit.h"

struct barriers;

/* `workers` is the caller's table of all workers. */
struct barriers *barriers_create(struct emitter *emitter, GHashTable *workers);
void barriers_destroy(struct barriers *barriers);

/* `which` tells apart the barriers of one kind. The worker has been advanced to the mark. */
void barriers_arrive(struct barriers *barriers, struct worker *worker,
		     const struct mark_record *mark, int64_t which);

/* Both advance the worker, and say whether its whole team had met. */
bool barriers_depart(struct barriers *barriers, struct worker *worker,
		     const struct mark_record *mark);

/*
 * For a worker at a barrier whose return could not be probed. Its next mark shows that it has left,
 * which is taken to have been when the last one came.
 */
bool barriers_infer_departure(struct barriers *barriers, struct worker *worker,
			      const struct mark_record *next);

void barriers_forget(struct barriers *barriers, struct worker *worker);
