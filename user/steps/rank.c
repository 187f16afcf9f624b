#include "steps/rank.h"

struct rank *rank_create(const struct worker *worker)
{
	struct rank *rank = g_new(struct rank, 1);

	*rank = (struct rank){ .worker = worker->id,
			       .pid = worker->pid,
			       .calls = g_array_new(false, false, sizeof(struct call)) };
	return rank;
}

void rank_destroy(void *pointer)
{
	struct rank *rank = pointer;

	rank_leave_loop(rank);
	g_array_unref(rank->calls);
	g_free(rank);
}

static struct call *call_at(const struct rank *rank, guint index)
{
	return &g_array_index(rank->calls, struct call, index);
}

static void add_turn(struct rank *rank, guint calls, int64_t end_ns)
{
	const struct call *first = call_at(rank, 0);
	struct turn *turn = g_new(struct turn, 1);

	*turn = (struct turn){ .arrival = { .worker = rank->worker,
					    .pid = rank->pid,
					    .cpu = first->cpu,
					    .site = first->site,
					    .end_ns = end_ns,
					    .leg = first->leg },
			       .follows_on = rank->follows_on };
	for (guint i = 1; i < calls; i++)
		leg_add(&turn->arrival.leg, &call_at(rank, i)->leg);
	g_queue_push_tail(&rank->turns, turn);
	rank->fewest_calls = MIN(rank->fewest_calls, calls);
	rank->follows_on = true;
}

static void lose_turn(struct rank *rank)
{
	rank->missed_turns += rank->in_turn;
	rank->in_turn = rank->follows_on = false;
}

static void follow_loop(struct rank *rank, const struct call *call)
{
	if (rank->in_turn && call->leg.generation != call_at(rank, 0)->leg.generation) {
		lose_turn(rank);
		rank->place = (struct loop_place){ 0 };
	}
	if (!call->leg.generation || !loop_turns(&rank->loop, &rank->place, call))
		return;
	if (rank->in_turn)
		add_turn(rank, rank->calls->len, call->leg.start_ns);
	g_array_set_size(rank->calls, 0);
	rank->in_turn = true;
}

void rank_add_call(struct rank *rank, const struct call *call, guint room)
{
	if (rank->loops)
		follow_loop(rank, call);
	if (rank->calls->len >= room) {
		g_array_remove_range(rank->calls, 0, rank->calls->len / 2);
		lose_turn(rank);
	}
	g_array_append_vals(rank->calls, call, 1);
}

int64_t rank_work_ns(const struct rank *rank)
{
	int64_t work_ns = 0;

	array_each(struct call, call, rank->calls)
		work_ns += call->leg.generation ? sum_of_parts(call->leg.part_ns) : 0;
	return work_ns;
}

int64_t rank_span_ns(const struct rank *rank)
{
	guint count = rank->calls->len;

	return count ? call_at(rank, count - 1)->arrive_ns - call_at(rank, 0)->arrive_ns : 0;
}

void rank_enter_loop(struct rank *rank, const struct loop *loop)
{
	g_autoptr(GArray) calls = rank->calls;

	rank->calls = g_array_new(false, false, sizeof(struct call));
	rank->loops = true;
	rank->loop = *loop;
	rank->place = (struct loop_place){ 0 };
	rank->fewest_calls = G_MAXUINT;
	rank->missed_turns = rank->steps_apart = rank->surplus_turns = 0;
	array_each(struct call, call, calls)
		rank_add_call(rank, call, G_MAXUINT);
}

void rank_end_last_turn(struct rank *rank)
{
	guint calls = rank->fewest_calls;

	if (!rank->in_turn || rank->calls->len < calls)
		return;
	const struct call *last = call_at(rank, calls - 1);

	add_turn(rank, calls, MAX(last->arrive_ns, last->depart_ns));
	g_array_remove_range(rank->calls, 0, calls);
	rank->in_turn = false;
}

void rank_leave_loop(struct rank *rank)
{
	g_queue_clear_full(&rank->turns, g_free);
	rank->loops = rank->in_turn = rank->follows_on = false;
}
