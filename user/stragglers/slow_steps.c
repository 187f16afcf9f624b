#include "stragglers/slow_steps.h"

#include "stragglers/explanation.h"

#define MAX_LISTED 10

static bool is_usual(const struct slow_pool *pool, const struct analysis *analysis, size_t index)
{
	const struct step *step = timeline_step(analysis->timeline, index);

	return analysis->outcomes[index].workers && step_is_main(analysis->timeline, step) &&
	       !step_is_serial(analysis, index) && !step_is_slow(analysis->timeline, step) &&
	       spread_holds(pool->spread, index);
}

bool analysis_is_slow(const struct analysis *analysis, size_t index)
{
	const struct step *step = timeline_step(analysis->timeline, index);

	return analysis->outcomes[index].workers && step_is_main(analysis->timeline, step) &&
	       !step_is_serial(analysis, index) && step_is_slow(analysis->timeline, step);
}

static int by_duration(const void *a, const void *b)
{
	return COMPARE(((const struct slow_step *)b)->duration_ns,
		       ((const struct slow_step *)a)->duration_ns);
}

static void list_step(struct analysis *analysis, size_t index)
{
	const struct step *step = timeline_step(analysis->timeline, index);
	const struct outcome *outcome = &analysis->outcomes[index];
	GArray *slowest = analysis->diagnosis->slow_steps.slowest;
	struct slow_step slow = { step->number, step->duration_ns, outcome->late_ns,
				  analysis_place(analysis, outcome->last_thread,
						 outcome->last_core),
				  cause_of_part(outcome->last_part) };

	g_array_append_val(slowest, slow);
	g_array_sort(slowest, by_duration);
	g_array_set_size(slowest, MIN(slowest->len, MAX_LISTED));
}

void slow_pool_open(struct slow_pool *pool, struct analysis *analysis, struct spread spread)
{
	struct slow_steps *slow = &analysis->diagnosis->slow_steps;
	int64_t excess_ns[PART_COUNT] = { 0 }, usual_shares = 0;

	pool->spread = spread;
	for (size_t i = 0; i < analysis->timeline->steps->len; i++) {
		const struct step *step = timeline_step(analysis->timeline, i);

		usual_shares += is_usual(pool, analysis, i) ? analysis->outcomes[i].workers : 0;
		if (!analysis_is_slow(analysis, i))
			continue;
		slow->count++;
		excess_ns[analysis->outcomes[i].last_part] +=
			step->duration_ns -
			timeline_site(analysis->timeline, step->site)->median_ns;
		list_step(analysis, i);
	}
	pool->part = largest_part(excess_ns);
	pool->excess_ns = excess_ns[pool->part];
	slow->saving =
		ratio((double)sum_of_parts(excess_ns), (double)analysis->diagnosis->steps.total_ns);
	slow->cause = cause_of_part(pool->part);
	stack_diff_init(&pool->diff, pool->part == PART_BLOCKED ? THREAD_BLOCKED : THREAD_ON_CPU);
	pool->diff.late_shares = slow->count;
	pool->diff.usual_shares = usual_shares;
}

void slow_pool_add(struct slow_pool *pool, const struct analysis *analysis,
		   const struct sample *sample)
{
	if (is_usual(pool, analysis, sample->step_index))
		stack_diff_add(&pool->diff, sample, false);
	else if (analysis_is_slow(analysis, sample->step_index) &&
		 analysis->outcomes[sample->step_index].last_thread == sample->thread->index)
		stack_diff_add(&pool->diff, sample, true);
}

void slow_pool_close(struct slow_pool *pool, struct analysis *analysis)
{
	struct slow_steps *slow = &analysis->diagnosis->slow_steps;

	if (pool->part == PART_RUNNING || pool->part == PART_BLOCKED)
		stack_diff_functions(&pool->diff, job_calltree(analysis->job), analysis->diagnosis,
				     slow->functions);
	slow->samples = pool->diff.samples;
	if (pool->part == PART_RUNNING && code_explains(analysis, &pool->diff, pool->excess_ns)) {
		slow->cause = CAUSE_MORE_WORK;
		array_each(struct slow_step, step, slow->slowest)
			if (step->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
				step->cause = CAUSE_MORE_WORK;
	}
	stack_diff_clear(&pool->diff);
}
