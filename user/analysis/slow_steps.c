#include "analysis/slow_steps.h"

#include "analysis/finding.h"

#define MAX_LISTED 10

static bool is_usual(const struct inquiry *inquiry, size_t index)
{
	const struct step *step = timeline_step(inquiry->timeline, index);

	return inquiry->outcomes[index].workers && step_is_main(inquiry->timeline, step) &&
	       !step_is_serial(inquiry, index) && !step_is_slow(inquiry->timeline, step);
}

bool inquiry_is_slow(const struct inquiry *inquiry, size_t index)
{
	const struct step *step = timeline_step(inquiry->timeline, index);

	return inquiry->outcomes[index].workers && step_is_main(inquiry->timeline, step) &&
	       !step_is_serial(inquiry, index) && step_is_slow(inquiry->timeline, step);
}

static int by_duration(const void *a, const void *b)
{
	return COMPARE(((const struct slow_step *)b)->duration_ns,
		       ((const struct slow_step *)a)->duration_ns);
}

static void list_step(struct inquiry *inquiry, size_t index)
{
	const struct step *step = timeline_step(inquiry->timeline, index);
	const struct outcome *outcome = &inquiry->outcomes[index];
	GArray *slowest = inquiry->diagnosis->slow_steps.slowest;
	struct slow_step slow = { step->number, step->duration_ns, outcome->late_ns,
				  inquiry_place(inquiry, outcome->last_thread, outcome->last_core),
				  cause_of_part(outcome->last_part) };

	g_array_append_val(slowest, slow);
	g_array_sort(slowest, by_duration);
	g_array_set_size(slowest, MIN(slowest->len, MAX_LISTED));
}

void slow_pool_open(struct slow_pool *pool, struct inquiry *inquiry)
{
	struct slow_steps *slow = &inquiry->diagnosis->slow_steps;
	int64_t excess_ns[PART_COUNT] = { 0 }, usual_shares = 0;

	for (size_t i = 0; i < inquiry->timeline->steps->len; i++) {
		const struct step *step = timeline_step(inquiry->timeline, i);

		usual_shares += is_usual(inquiry, i) ? inquiry->outcomes[i].workers : 0;
		if (!inquiry_is_slow(inquiry, i))
			continue;
		slow->count++;
		excess_ns[inquiry->outcomes[i].last_part] +=
			step->duration_ns - timeline_site(inquiry->timeline, step->site)->median_ns;
		list_step(inquiry, i);
	}
	pool->part = largest_part(excess_ns);
	pool->excess_ns = excess_ns[pool->part];
	slow->saving =
		ratio((double)sum_of_parts(excess_ns), (double)inquiry->diagnosis->steps.total_ns);
	slow->cause = cause_of_part(pool->part);
	blame_init(&pool->blame, pool->part == PART_BLOCKED ? THREAD_BLOCKED : THREAD_ON_CPU);
	pool->blame.late_shares = slow->count;
	pool->blame.usual_shares = usual_shares;
}

void slow_pool_add(struct slow_pool *pool, const struct inquiry *inquiry,
		   const struct sample *sample)
{
	if (is_usual(inquiry, sample->step_index))
		blame_add(&pool->blame, sample, false);
	else if (inquiry_is_slow(inquiry, sample->step_index) &&
		 inquiry->outcomes[sample->step_index].last_thread == sample->thread->index)
		blame_add(&pool->blame, sample, true);
}

void slow_pool_close(struct slow_pool *pool, struct inquiry *inquiry)
{
	struct slow_steps *slow = &inquiry->diagnosis->slow_steps;

	if (pool->part == PART_RUNNING || pool->part == PART_BLOCKED)
		blame_functions(&pool->blame, job_calltree(inquiry->job), inquiry->diagnosis,
				slow->functions);
	slow->samples = pool->blame.samples;
	if (pool->part == PART_RUNNING && code_explains(inquiry, &pool->blame, pool->excess_ns)) {
		slow->cause = CAUSE_MORE_WORK;
		array_each(struct slow_step, step, slow->slowest)
			if (step->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
				step->cause = CAUSE_MORE_WORK;
	}
	blame_clear(&pool->blame);
}
