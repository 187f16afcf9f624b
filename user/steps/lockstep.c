#include "steps/lockstep.h"

/* Of the shorter of two turns that are taken to be of one step. */
#define MIN_OVERLAP_DIVISOR 4

#define SPARE_TURNS 8
#define LONE_ONE_IN 32
#define MAX_LONE_STEPS 8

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

static bool overlap(const struct arrival *a, const struct arrival *b)
{
	int64_t shorter_ns = MIN(a->end_ns - a->leg.start_ns, b->end_ns - b->leg.start_ns);

	return MIN(a->end_ns, b->end_ns) - MAX(a->leg.start_ns, b->leg.start_ns) >=
	       shorter_ns / MIN_OVERLAP_DIVISOR;
}

/*
 * A delay puts many ranks out of step, a neighbour more with each turn. One that stays so alone has
 * had a turn too many or too few.
 */
static void note_lone_ranks(struct lockstep *lockstep)
{
	const struct arrival *arrivals = (const void *)lockstep->arrivals->data;
	guint count = lockstep->ranks->len, apart = 0;

	for (guint i = 1; i < count; i++)
		apart += !overlap(arrivals, &arrivals[i]);
	bool lone = apart <= MAX(count / LONE_ONE_IN, 1) || apart == count - 1;

	for (guint i = 1; i < count; i++) {
		struct rank *rank = rank_at(lockstep, i);

		rank->steps_apart =
			lone && !overlap(arrivals, &arrivals[i]) ? rank->steps_apart + 1 : 0;
	}
}

/* The rank whose oldest turn must go, since it was over before the other's; or NULL. */
static struct rank *find_stale(const struct lockstep *lockstep, struct rank *leader,
			       struct rank *rank)
{
	const struct turn *lead = oldest_turn(leader), *own = oldest_turn(rank);
	uint32_t generation = own->arrival.leg.generation;
	bool unbroken = lead->follows_on && own->follows_on;

	if (generation != lead->arrival.leg.generation)
		return generation < lead->arrival.leg.generation ? rank : leader;
	if (overlap(&lead->arrival, &own->arrival) ||
	    (unbroken &&
	     rank->steps_apart < MIN(lockstep_slack(lockstep->ranks->len) / 2, MAX_LONE_STEPS)))
		return NULL;
	struct rank *stale = own->arrival.end_ns < lead->arrival.end_ns ? rank : leader;

	stale->surplus_turns += unbroken;
	return stale;
}

/* True if it has dropped any. */
static bool drop_stale_turn(struct lockstep *lockstep)
{
	struct rank *leader = rank_at(lockstep, 0);
	bool any = false;

	for (guint i = 1; i < lockstep->ranks->len; i++) {
		struct rank *stale = find_stale(lockstep, leader, rank_at(lockstep, i));

		if (!stale)
			continue;
		bool follows_on = oldest_turn(stale)->follows_on;

		stale->missed_turns++;
		drop_turn(lockstep, stale);
		if (stale->turns.head)
			((struct turn *)stale->turns.head->data)->follows_on &= follows_on;
		else
			stale->follows_on &= follows_on;
		if (stale == leader)
			return true;
		any = true;
	}
	return any;
}

bool lockstep_is_broken(const struct lockstep *lockstep, const struct rank *rank)
{
	return rank->turns.length + rank->surplus_turns >
	       lockstep_slack(lockstep->ranks->len) + SPARE_TURNS;
}

/* A step runs from when the last rank began its turn until the last one ended it. */
bool lockstep_next(struct lockstep *lockstep, struct ending *ending)
{
	do {
		if (!lockstep->ranks->len || lockstep->ready < lockstep->ranks->len)
			return false;
	} while (drop_stale_turn(lockstep));
	g_array_set_size(lockstep->arrivals, 0);
	ending->start_ns = ending->end_ns = 0;
	lockstep->missed = INT64_MAX;
	for (guint i = 0; i < lockstep->ranks->len; i++) {
		struct rank *rank = rank_at(lockstep, i);
		const struct arrival *arrival = &oldest_turn(rank)->arrival;

		lockstep->missed = MIN(lockstep->missed, rank->missed_turns);
		rank->missed_turns = 0;
		ending->start_ns = MAX(ending->start_ns, arrival->leg.start_ns);
		ending->end_ns = MAX(ending->end_ns, arrival->end_ns);
		ending->generation = arrival->leg.generation;
		g_array_append_vals(lockstep->arrivals, arrival, 1);
		drop_turn(lockstep, rank);
	}
	note_lone_ranks(lockstep);
	/* Its waits lie all over its turn, and are shown as one, at the end. */
	array_each(struct arrival, arrival, lockstep->arrivals)
		arrival->time_ns =
			MIN(ending->start_ns + sum_of_parts(arrival->leg.part_ns), ending->end_ns);
	return true;
}
