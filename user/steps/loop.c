#include "steps/loop.h"

#include <math.h>
#include <stdlib.h>

#include "base/quantile.h"

/* Work under this share of the usual only packs the next message, unless it takes long. */
#define PACKING_DIVISOR 8
#define LONG_PACKING_NS (200 * NS_PER_US)
#define LONG_PACKING_DIVISOR 100

/* Of the turns. In the rest the anchor may be hit more often, or less. */
#define REGULAR_SHARE 0.8

/* An anchor has at least this share of the work that the costliest repeating call has. */
#define ANCHOR_WORK_DIVISOR 4

/* Reading an input line by line repeats too, but nearly all its time is in a few of the lines. */
#define MAX_MEAN_OVER_MEDIAN 10

/* What comes once in so many turns, without fail, is a part of the loop and no odd turn. */
#define MAX_SUBSTEPS 4
#define MIN_WHOLE_ROUNDS 4

/* Bursts and the ends of the calls at hand lose a turn here and there. */
#define COUNT_TOLERANCE_DIVISOR 8

static int compare_sites(struct call_site a, struct call_site b)
{
	return COMPARE(a.address, b.address)
		       ?: COMPARE(a.depth, b.depth) ?: COMPARE(a.script_place, b.script_place);
}

/* The kernel tells of steal late, and then it takes the place of running that really happened. */
static int64_t work_before(const struct call *call)
{
	const int64_t *part_ns = call->leg.part_ns;

	return part_ns[PART_RUNNING] + part_ns[PART_BLOCKED] + part_ns[PART_STEAL];
}

bool loop_turns(const struct loop *loop, struct loop_place *place, const struct call *call)
{
	if (compare_sites(call->site, loop->anchor) != 0)
		return false;
	int64_t work_ns = work_before(call);
	bool worked = loop->gap_ns && work_ns >= loop->least_ns;
	bool due = place->hits >= loop->hits, by_count = place->by_count || !loop->gap_ns;
	bool turns = worked ? due || 2 * work_ns >= loop->gap_ns
			    : loop->hits && place->hits >= (by_count ? 1 : 2) * loop->hits;

	turns |= !loop->gap_ns && !place->hits;
	place->hits = turns ? 1 : place->hits + 1;
	place->by_count = turns ? !worked : place->by_count;
	return turns;
}

/* The calls at one site, oldest first. */
struct hits {
	const struct call **first;
	int64_t count;
};

/* Half of the work lies in longer pieces. The first hit may come after all of start-up. */
static int64_t weighted_median_ns(struct hits hits, int64_t *total_ns)
{
	g_autoptr(GArray) works_ns = array_of(int64_t);
	int64_t below_ns = 0;

	*total_ns = 0;
	for (int64_t i = 1; i < hits.count; i++) {
		int64_t work_ns = hits.first[i]->leg.generation ? work_before(hits.first[i]) : 0;

		g_array_append_val(works_ns, work_ns);
		*total_ns += work_ns;
	}
	quantile_of(works_ns, 0);
	array_each(int64_t, work_ns, works_ns) {
		below_ns += *work_ns;
		if (2 * below_ns >= *total_ns)
			return *work_ns;
	}
	return 0;
}

static int64_t usual_count(GArray *counts)
{
	int64_t usual = quantile_of(counts, 0.5), alike = 0;

	array_each(int64_t, count, counts)
		alike += *count == usual;
	return (double)alike >= REGULAR_SHARE * counts->len ? usual : 0;
}

static struct loop loop_at(struct hits hits)
{
	struct loop loop = { .anchor = hits.first[0]->site,
			     .from_ns = hits.first[0]->arrive_ns,
			     .until_ns = hits.first[hits.count - 1]->arrive_ns };
	g_autoptr(GArray) gaps_ns = array_of(int64_t), counts = array_of(int64_t);
	int64_t median_ns = weighted_median_ns(hits, &loop.work_ns), last = -1;

	loop.least_ns = MAX(MIN(median_ns / PACKING_DIVISOR, LONG_PACKING_NS),
			    median_ns / LONG_PACKING_DIVISOR);
	for (int64_t i = 1; i < hits.count; i++) {
		int64_t work_ns = work_before(hits.first[i]), count = i - last;
		uint32_t generation = hits.first[i]->leg.generation;

		if (!generation || work_ns < loop.least_ns)
			continue;
		g_array_append_val(gaps_ns, work_ns);
		if (last >= 0 && hits.first[last]->leg.generation == generation)
			g_array_append_val(counts, count);
		last = i;
	}
	loop.gap_ns = quantile_of(gaps_ns, 0.5);
	loop.hits = usual_count(counts);
	loop.turns = loop.hits ? hits.count / loop.hits : gaps_ns->len;
	return loop;
}

/* One that goes by the count of its hits alone. */
static struct loop counting_loop(struct loop loop, int64_t all_hits, int64_t turns)
{
	loop.hits = MAX(llround(ratio((double)all_hits, (double)turns)), 1);
	loop.turns = all_hits / loop.hits;
	loop.gap_ns = 0;
	return loop;
}

struct candidate {
	struct loop loop;
	int64_t all_hits;
};

static int by_site(const void *first, const void *second)
{
	const struct call *a = *(void *const *)first, *b = *(void *const *)second;

	return compare_sites(a->site, b->site) ?: COMPARE(a, b);
}

/* One for each site that was called twice or more in that time. */
static GArray *list_candidates(const GArray *calls, int64_t from_ns, int64_t until_ns)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	GArray *candidates = array_of(struct candidate);

	array_each(struct call, call, calls)
		if (call->arrive_ns >= from_ns && call->arrive_ns <= until_ns)
			g_ptr_array_add(sorted, call);
	g_ptr_array_sort(sorted, by_site);
	const struct call **all = (const struct call **)sorted->pdata;

	for (guint first = 0, end = 0; first < sorted->len; first = end) {
		while (end < sorted->len && compare_sites(all[end]->site, all[first]->site) == 0)
			end++;
		if (end - first < 2)
			continue;
		struct candidate candidate = {
			.loop = loop_at(
				(struct hits){ .first = all + first, .count = end - first }),
			.all_hits = end - first,
		};

		g_array_append_val(candidates, candidate);
	}
	return candidates;
}

/* How many turns always lie between the calls at that site; or 0. */
static int64_t turns_between(const GArray *calls, const struct loop *loop, struct call_site site)
{
	struct loop_place place = { 0 };
	int64_t turns = -1, usual = 0, rounds = 0;

	array_each(struct call, call, calls) {
		if (!call->leg.generation) {
			place = (struct loop_place){ 0 };
			turns = -1;
		}
		turns += loop_turns(loop, &place, call) && turns >= 0;
		if (turns > MAX_SUBSTEPS)
			return 0;
		if (compare_sites(call->site, site) != 0)
			continue;
		if (turns > 0 && rounds++ && turns != usual)
			return 0;
		usual = turns > 0 ? turns : usual;
		turns = 0;
	}
	return rounds >= MIN_WHOLE_ROUNDS ? usual : 0;
}

/* A scheme with substeps exchanges through one function in each, and does the rest once. */
static void take_in_substeps(const GArray *calls, const GArray *candidates, struct loop *loop)
{
	struct loop inner = *loop;
	int64_t most = 1;

	array_each(struct candidate, other, candidates) {
		int64_t substeps = other->all_hits * (MAX_SUBSTEPS + 1) >= inner.turns
					   ? turns_between(calls, &inner, other->loop.anchor)
					   : 0;

		if (substeps <= most)
			continue;
		most = substeps;
		*loop = counting_loop(other->loop, other->all_hits, inner.turns / substeps);
	}
}

static bool meets(const struct loop *loop, struct loop_demands demands)
{
	return loop->turns >= demands.turns && loop->until_ns - loop->from_ns >= demands.span_ns &&
	       loop->work_ns <= MAX_MEAN_OVER_MEDIAN * loop->gap_ns * loop->turns;
}

bool loop_find(const GArray *calls, struct loop_demands demands, struct loop *loop)
{
	g_autoptr(GArray) candidates = list_candidates(calls, 0, INT64_MAX);
	int64_t most_work_ns = 0, most_turns = 0;
	const struct loop *best = NULL;

	array_each(struct candidate, candidate, candidates)
		if (candidate->loop.turns >= demands.turns)
			most_work_ns = MAX(most_work_ns, candidate->loop.work_ns);
	array_each(struct candidate, candidate, candidates)
		if (meets(&candidate->loop, demands) &&
		    candidate->loop.work_ns >= most_work_ns / ANCHOR_WORK_DIVISOR)
			most_turns = MAX(most_turns, candidate->loop.turns);
	array_each(struct candidate, candidate, candidates) {
		const struct loop *other = &candidate->loop;

		if (most_turns && meets(other, demands) && other->turns >= most_turns - 1 &&
		    (!best || other->work_ns > best->work_ns))
			best = other;
	}
	if (!best)
		return false;
	*loop = *best;
	take_in_substeps(calls, candidates, loop);
	return true;
}

/* The lead's own call is best, at the same depth of stack. Else the one with most work. */
static bool is_likelier(const struct loop *loop, const struct loop *than, struct call_site lead)
{
	bool same = call_place(loop->anchor) == call_place(lead);
	int64_t apart = llabs((int64_t)loop->anchor.depth - lead.depth);
	int64_t other_apart = llabs((int64_t)than->anchor.depth - lead.depth);

	if (same != (call_place(than->anchor) == call_place(lead)))
		return same;
	return same && apart != other_apart ? apart < other_apart : loop->work_ns > than->work_ns;
}

bool loop_follow(const GArray *calls, const struct loop *lead, int64_t slack, struct loop *loop)
{
	g_autoptr(GArray) candidates = list_candidates(calls, lead->from_ns, lead->until_ns);
	int64_t tolerance = lead->turns / COUNT_TOLERANCE_DIVISOR + 1;
	bool found = false;

	array_each(struct candidate, candidate, candidates) {
		struct loop own = candidate->loop;
		bool alike = call_place(own.anchor) == call_place(lead->anchor) &&
			     own.hits == lead->hits;

		/* A rank with little to do has no gaps to go by. */
		if (llabs(own.turns - lead->turns) > tolerance + (alike ? slack : 0))
			own = counting_loop(own, candidate->all_hits, lead->turns);
		else if (own.hits && own.gap_ns < LONG_PACKING_NS / PACKING_DIVISOR)
			own.gap_ns = 0;
		if (llabs(own.turns - lead->turns) > tolerance + (alike ? slack : 1) ||
		    (found && !is_likelier(&own, loop, lead->anchor)))
			continue;
		*loop = own;
		found = true;
	}
	return found;
}
