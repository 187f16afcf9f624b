#include "compare/compare.h"

#include "base/quantile.h"
#include "compare/parts.h"
#include "model/timeline.h"

/* A stretch needs some five steps to have a 90th percentile that is not just one of few. */
#define MIN_STEPS_FOR_TAILS 50

static bool picks_steps(const struct selection *selection)
{
	return selection->steps || selection->slow_steps;
}

static bool all_threads_ended(const struct job *job)
{
	for (uint32_t index = 0; index < job->threads->len; index++)
		if (!job_thread_at(job, index)->row.end_ns)
			return false;
	return true;
}

/*
 * Not one that -d or --time cut short, nor the last of several periods. A command's exit is
 * announced before its threads leave their CPUs for good, and on a busy machine the recording may
 * end in between. Recordings of format 1 know only of the threads.
 */
static bool is_whole_command(const struct job *job)
{
	const struct run *run = job_run(job, 0);
	bool exited = run->command_end == COMMAND_EXITED && !run->stop_signal;

	return (exited || all_threads_ended(job)) && run->finished && !job->readers[0]->narrowed &&
	       run->origin_ns == run->start_ns && !g_str_equal(run->target, TARGET_TEXT_ALL) &&
	       !g_str_has_prefix(run->target, TARGET_TEXT_PIDS " ") &&
	       !g_str_has_prefix(run->target, TARGET_TEXT_CGROUP);
}

static enum basis basis_of(const struct compared_run runs[SIDES], const struct selection *selection)
{
	if (job_timeline(runs[BEFORE].job)->source != SOURCE_WINDOW &&
	    timelines_are_alike(job_timeline(runs[BEFORE].job), job_timeline(runs[AFTER].job)))
		return BASIS_STEP;
	return !picks_steps(selection) && is_whole_command(runs[BEFORE].job) &&
			       is_whole_command(runs[AFTER].job)
		       ? BASIS_RUN
		       : BASIS_SECOND;
}

static bool step_counts(const struct timeline *timeline, const struct selection *selection,
			const struct step *step)
{
	return step_is_main(timeline, step) && ranges_hold(selection->steps, step->number) &&
	       (!selection->slow_steps || step_is_slow(timeline, step));
}

static struct stretches cut_by_time(const struct run *run, enum basis basis)
{
	struct stretches cut = { .units.count = STRETCHES };
	double units = basis == BASIS_RUN ? 1 : (double)(run->end_ns - run->start_ns) / NS_PER_S;

	for (int i = 0; i < STRETCHES; i++)
		cut.units.values[i] = units / STRETCHES;
	return cut;
}

static struct stretches cut_by_steps(const struct timeline *timeline,
				     const struct selection *selection, enum basis basis)
{
	struct stretches cut = { .of_step = g_new(int, timeline->steps->len + 1) };
	int64_t count = 0, passed = 0;

	array_each(struct step, step, timeline->steps)
		count += step_counts(timeline, selection, step);
	cut.units.count = (int)MIN(count, STRETCHES);
	for (size_t i = 0; i < timeline->steps->len; i++) {
		const struct step *step = timeline_step(timeline, i);

		/* The samples of a step within a step, as of OpenMP under MPI, are work too. */
		cut.of_step[i] = count ? (int)(MIN(passed, count - 1) * cut.units.count / count)
				       : NO_STRETCH;
		if (!step_counts(timeline, selection, step))
			continue;
		cut.units.values[cut.of_step[i]] +=
			basis == BASIS_STEP ? 1 : (double)step->duration_ns / NS_PER_S;
		passed++;
	}
	return cut;
}

static double measure_of(GArray *durations_ns, enum step_measure which)
{
	double total_ns = 0;

	switch (which) {
	case STEP_MEDIAN:
		return (double)quantile_of(durations_ns, 0.5);
	case STEP_P90:
		return (double)quantile_of(durations_ns, 0.9);
	case STEP_SPREAD:
		return (double)(quantile_of(durations_ns, 0.9) - quantile_of(durations_ns, 0.1));
	default:
		array_each(int64_t, duration_ns, durations_ns)
			total_ns += (double)*duration_ns;
		return ratio(total_ns, durations_ns->len);
	}
}

static void measure_steps(struct comparison *comparison, const struct selection *selection,
			  enum side side, const struct stretches *cut,
			  struct series series[STEP_MEASURE_COUNT][SIDES])
{
	const struct timeline *timeline = job_timeline(comparison->runs[side].job);
	g_autoptr(GArray) all_ns = array_of(int64_t);
	guint first = 0;

	array_each(struct step, step, timeline->steps)
		if (step_counts(timeline, selection, step))
			g_array_append_val(all_ns, step->duration_ns);
	comparison->steps[side] = all_ns->len;
	for (int i = 0; i < cut->units.count; i++) {
		g_autoptr(GArray) some_ns = array_of(int64_t);

		g_array_append_vals(some_ns, &g_array_index(all_ns, int64_t, first),
				    (guint)cut->units.values[i]);
		first += some_ns->len;
		for (int which = 0; which < STEP_MEASURE_COUNT; which++) {
			series[which][side].values[i] = measure_of(some_ns, which);
			series[which][side].count++;
		}
	}
	for (int which = 0; which < STEP_MEASURE_COUNT; which++)
		comparison->step_times[which].ns[side] = measure_of(all_ns, which);
}

static void compare_steps(struct comparison *comparison, const struct selection *selection,
			  const struct stretches cuts[SIDES])
{
	struct series series[STEP_MEASURE_COUNT][SIDES] = { 0 };

	for (int side = 0; side < SIDES; side++)
		measure_steps(comparison, selection, side, &cuts[side], series);
	for (int which = 0; which < STEP_MEASURE_COUNT; which++) {
		struct measure *measure = &comparison->step_times[which];
		/* A small spread can double and not matter, so its floor is that of long steps. */
		const double *scale_ns =
			which == STEP_SPREAD ? comparison->step_times[STEP_P90].ns : measure->ns;

		if (which >= STEP_P90 &&
		    MIN(comparison->steps[BEFORE], comparison->steps[AFTER]) < MIN_STEPS_FOR_TAILS)
			continue;
		measure->change =
			judge_series(measure, series[which],
				     comparison->floor * MIN(scale_ns[BEFORE], scale_ns[AFTER]));
	}
}

struct comparison *comparison_create(const struct compared_run runs[SIDES],
				     const struct selection *selection, double floor)
{
	struct comparison *comparison = g_new(struct comparison, 1);
	enum basis basis = basis_of(runs, selection);
	struct stretches cuts[SIDES];

	*comparison = (struct comparison){ { runs[BEFORE], runs[AFTER] },
					   floor,
					   basis,
					   .functions = array_of(struct function_change),
					   .findings = array_of(struct finding_change),
					   .marginal_findings = array_of(struct finding_change),
					   .caveats = array_of(struct caveat),
					   .flame = flame_create(),
					   .texts = g_string_chunk_new(KIB) };
	for (int side = 0; side < SIDES; side++)
		cuts[side] = basis == BASIS_STEP || picks_steps(selection)
				     ? cut_by_steps(job_timeline(runs[side].job), selection, basis)
				     : cut_by_time(job_run(runs[side].job, 0), basis);
	if (basis == BASIS_STEP)
		compare_steps(comparison, selection, cuts);
	compare_stacks(comparison, selection, cuts);
	compare_findings(comparison);
	word_comparison(comparison);
	g_free(cuts[BEFORE].of_step);
	g_free(cuts[AFTER].of_step);
	return comparison;
}
