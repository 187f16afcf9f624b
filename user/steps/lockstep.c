#include "steps/lockstep.h"

void lockstep_init(struct lockstep *lockstep)
{
	*lockstep = (struct lockstep){ .ranks = g_ptr_array_new(),
				       .arrivals = array_of(struct arrival) };
}

void lockstep_clear(struct lockstep *lockstep)
{
	g_ptr_array_unref(lockstep->ranks);
	g_array_unref(lockstep->arrivals);
}

int64_t lockstep_slack(guint ranks)
{
	return MAX(ranks, 1) - 1;
}

static struct rank *rank_at(const struct lockstep *lockstep, guint index)
{
	return lockstep->ranks->pdata[index];
}

static const struct turn *oldest_turn(const struct rank *rank)
{
	return rank->turns.head ? rank->turns.head->data : NULL;
}

void lockstep_recount(struct lockstep *lockstep)
{
	lockstep->ready = 0;
	for (guint i = 0; i < lockstep->ranks->len; i++)
		lockstep->ready += rank_at(lockstep, i)->turns.length > 0;
}

void lockstep_add_call(struct lockstep *lockstep, struct rank *rank, const struct call *call,
		       guint room)
{
	bool was_ready = rank->turns.length;

	rank_add_call(rank, call, room);
	lockstep->ready += !was_ready && rank->turns.length;
}

static void drop_turn(struct lockstep *lockstep, struct rank *rank)
{
	g_free(g_queue_pop_head(&rank->turns));
	lockstep->ready -= !rank->turns.length;
}

/* After a gap, drops the turns that were half over when another rank's began. True if any were. */
static bool drop_stale_turns(struct lockstep *lockstep)
{
	int64_t latest_ns = 0;
	uint32_t generation = 0;
	bool follow_on = true, any = false;

	for (guint i = 0; i < lockstep->ranks->len; i++) {
		const struct turn *turn = oldest_turn(rank_at(lockstep, i));

		follow_on &= turn->follows_on;
		latest_ns = MAX(latest_ns, turn->arrival.leg.start_ns);
		generation = MAX(generation, turn->arrival.leg.generation);
	}
	for (guint i = 0; !follow_on && i < lockstep->ranks->len; i++) {
		struct rank *rank = rank_at(lockstep, i);
		const struct arrival *arrival = &oldest_turn(rank)->arrival;

		if (arrival->leg.generation == generation &&
		    (arrival->leg.start_ns + arrival->end_ns) / 2 >= latest_ns)
			continue;
		rank->missed_turns++;
		drop_turn(lockstep, rank);
		any = true;
	}
	return any;
}

/* A step runs from when the last rank began its turn until the last one ended it. */
bool lockstep_next(struct lockstep *lockstep, struct ending *ending)
{
	do {
		if (!lockstep->ranks->len || lockstep->ready < lockstep->ranks->len)
			return false;
	} while (drop_stale_turns(lockstep));
	g_array_set_size(lockstep->arrivals, 0);
	ending->start_ns = ending->end_ns = 0;
	for (guint i = 0; i < lockstep->ranks->len; i++) {
		const struct arrival *arrival = &oldest_turn(rank_at(lockstep, i))->arrival;

		ending->start_ns = MAX(ending->start_ns, arrival->leg.start_ns);
		ending->end_ns = MAX(ending->end_ns, arrival->end_ns);
		ending->generation = arrival->leg.generation;
		g_array_append_vals(lockstep->arrivals, arrival, 1);
		drop_turn(lockstep, rank_at(lockstep, i));
	}
	/* Its waits lie all over its turn, and are shown as one, at the end. */
	array_each(struct arrival, arrival, lockstep->arrivals)
		arrival->time_ns =
			MIN(ending->start_ns + sum_of_parts(arrival->leg.part_ns), ending->end_ns);
	return true;
}
