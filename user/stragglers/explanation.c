#include "stragglers/explanation.h"

#include "base/privilege.h"
#include "stragglers/counters.h"
#include "stragglers/hybrid.h"

/* To say what lateness follows, we must have seen this much of the thread on other cores. */
#define MIN_STEPS_ELSEWHERE 5
#define MIN_SHARE_ELSEWHERE 0.05

/* Lateness follows something if at least this share of it goes along. */
#define FOLLOWS_SHARE 0.4

#define MIN_EXPLAINING_SAMPLES 4

static struct parts parts_per_step(const int64_t *part_ns, int64_t steps)
{
	struct parts parts = { 0 };

	for (int part = 0; part < PART_COUNT; part++)
		parts.ns[part_table[part].shown_as] += part_ns[part];
	for (int part = 0; part < PART_COUNT; part++)
		parts.ns[part] /= MAX(steps, 1);
	return parts;
}

static uint32_t pairing_who(const struct pairing *pairing, enum kind kind)
{
	return kind == KIND_THREAD ? pairing->key >> 32
	       : kind == KIND_CPU  ? (uint32_t)pairing->key
				   : core_host(pairing->key);
}

static int64_t pairing_harm_ns(const struct explanation *explanation, const struct pairing *pairing)
{
	/* All may sleep as a part of their work, and the one that a CPU ran most need not be late.
	 */
	if (explanation->part == PART_BLOCKED)
		return pairing->excess_ns[PART_BLOCKED];
	return explanation->part == PART_RUNNING ? pairing->behind_ns
						 : pairing->part_ns[explanation->part];
}

static void locate(struct explanation *explanation, const struct analysis *analysis)
{
	const struct candidate *candidate = explanation->candidate;
	const struct pairing *worst = NULL;

	table_each(struct pairing, pairing, analysis->step_sums.pairings) {
		if (pairing_who(pairing, candidate->kind) != candidate->who)
			continue;
		int64_t more_ns = worst ? pairing_harm_ns(explanation, pairing) -
						  pairing_harm_ns(explanation, worst)
					: 1;

		if (more_ns > 0 || (more_ns == 0 && pairing->key < worst->key))
			worst = pairing;
	}
	explanation->thread = worst ? pairing_who(worst, KIND_THREAD) : 0;
	explanation->core = worst ? pairing_who(worst, KIND_CPU) : 0;
}

void name_delaying_task(const struct analysis *analysis, uint32_t host, uint32_t id,
			struct straggler *straggler)
{
	const struct job_task *task = job_task(analysis->job, host, id);

	if (!task)
		return;
	straggler->delayed_by = diagnosis_text(analysis->diagnosis, task->name);
	straggler->delayed_by_pid = task->pid;
	straggler->delayed_by_tid = task->tid;
	/* The recorder, or the process that reports for it. */
	if (task->pid && (task->pid == job_run(analysis->job, host)->own_pid ||
			  g_str_equal(task->name, REPORTER_NAME))) {
		straggler->delayed_by_role = ROLE_PROFILER;
		return;
	}
	/* When the target is the whole machine, the job is just the workers and their processes. */
	array_each(struct thread_summary, thread, analysis->diagnosis->threads)
		if (task->tid && thread->place.tid == task->tid &&
		    job_thread_at(analysis->job, thread->index)->host == host &&
		    (!analysis->diagnosis->run.whole_machine || thread->steps ||
		     thread->place.pid == straggler->place.pid))
			straggler->delayed_by_role = ROLE_TARGET;
}

static void find_delaying_task(struct explanation *explanation, const struct analysis *analysis)
{
	const struct candidate *candidate = explanation->candidate;
	bool of_thread = candidate->kind == KIND_THREAD;
	int64_t wanted = delay_key(0, explanation->part == PART_INTERRUPTS,
				   of_thread ? KIND_THREAD : KIND_CPU,
				   of_thread ? explanation->thread : explanation->core);
	struct delay worst = { 0 };

	table_each(struct delay, delay, analysis->step_sums.delays)
		if ((delay->key & ((INT64_C(1) << 35) - 1)) == wanted &&
		    (delay->taken_ns > worst.taken_ns ||
		     (delay->taken_ns == worst.taken_ns && delay->key < worst.key)))
			worst = *delay;
	name_delaying_task(analysis, core_host(explanation->core), (uint64_t)worst.key >> 35,
			   &explanation->straggler);
}

/* Where the others took over its work, as under a dynamic schedule, all would share the gain. */
static int64_t gain_by_handover(const struct site_sums *sums, enum part part)
{
	int64_t workers = 1 + sums->peers / sums->all.steps;
	bool handed_over = -2 * sums->all.part_ns[PART_RUNNING] > sums->part_ns[part];

	return handed_over && !part_is_own(part) ? sums->part_ns[part] / workers : 0;
}

void set_lateness(struct straggler *straggler, const int64_t *part_ns, int64_t steps)
{
	int64_t above_zero_ns[PART_COUNT];

	for (enum part part = 0; part < PART_COUNT; part++)
		above_zero_ns[part] = MAX(judged_ns(part_ns, part), 0);
	straggler->steps = steps;
	straggler->parts = parts_per_step(part_ns, steps);
	straggler->late_ns = parts_sum(&straggler->parts);
	straggler->excess = parts_per_step(above_zero_ns, steps);
	straggler->excess_ns = parts_sum(&straggler->excess);
}

static bool is_rare(const struct candidate *candidate)
{
	const struct part_sums *sums = &candidate->sums.by_part[candidate->part];

	return candidate->sign == SIGN_RARE ||
	       (candidate->sign == SIGN_STEADY && 2 * sums->slow.gain_ns > sums->all.gain_ns &&
		RARE_ONE_IN * sums->in_slow.steps < candidate->sums.all.steps);
}

static void measure(struct explanation *explanation)
{
	const struct candidate *candidate = explanation->candidate;
	const struct site_sums *sums = &candidate->sums;
	struct straggler *straggler = &explanation->straggler;
	enum part part = candidate->part;
	bool rare = is_rare(candidate);
	struct lateness lateness = rare ? sums->by_part[part].in_slow : sums->all;
	struct effect effect = rare ? sums->by_part[part].slow : sums->by_part[part].all;
	/* The others may have suffered as much, so it is measured against none. */
	bool absolute = candidate->sign == SIGN_DISTURBED || candidate->sign == SIGN_EVERYWHERE;

	if (absolute)
		effect.excess_ns = sums->part_ns[part];
	/* Where the others' own troubles offset most of it, the whole would say nothing of it. */
	if (absolute || 2 * lateness.late_ns < effect.excess_ns) {
		lateness = (struct lateness){ .steps = lateness.steps };
		lateness.part_ns[part] = effect.excess_ns;
	}
	straggler->everywhere = candidate->sign == SIGN_EVERYWHERE;
	effect.gain_ns = straggler->everywhere ? candidate->common_gain_ns
					       : MAX(effect.gain_ns, gain_by_handover(sums, part));
	explanation->part = part;
	explanation->excess_ns = effect.excess_ns;
	set_lateness(straggler, lateness.part_ns, lateness.steps);
	straggler->pattern = rare ? PATTERN_RARE : PATTERN_STEADY;
	straggler->saving = MIN(ratio((double)effect.gain_ns, (double)candidate->job_ns), 1);
	straggler->shared_saving =
		MIN(ratio((double)effect.shared_gain_ns, (double)candidate->job_ns), 1);
}

void explanation_open(struct explanation *explanation, const struct analysis *analysis,
		      const struct candidate *candidate)
{
	struct straggler *straggler = &explanation->straggler;
	struct diagnosis *diagnosis = analysis->diagnosis;

	*explanation = (struct explanation){ .candidate = candidate };
	explanation->of_main_source = site_is_main(
		analysis->timeline, timeline_site(analysis->timeline, candidate->worst_site));
	measure(explanation);
	locate(explanation, analysis);
	straggler->cause = cause_of_part(explanation->part);
	straggler->place = analysis_place(analysis, explanation->thread, explanation->core);
	straggler->site = diagnosis_text(
		diagnosis, timeline_site(analysis->timeline, candidate->worst_site)->row.name);
	straggler->among =
		late_among(analysis, timeline_site(analysis->timeline, candidate->worst_site));
	straggler->functions = diagnosis_array(diagnosis, sizeof(char *));
	straggler->stack = diagnosis_array(diagnosis, sizeof(char *));
	if (explanation->part == PART_PREEMPTED || explanation->part == PART_INTERRUPTS)
		find_delaying_task(explanation, analysis);
	if (part_is_own(explanation->part))
		stack_diff_init(&explanation->diff,
				explanation->part == PART_RUNNING ? THREAD_ON_CPU : THREAD_BLOCKED);
}

enum follows {
	FOLLOWS_UNKNOWN,
	FOLLOWS_THREAD,
	FOLLOWS_CORE,
};

/* Compares the thread on its core with the thread elsewhere, or else with others on that core. */
static enum follows what_it_follows(const struct explanation *explanation,
				    const struct analysis *analysis)
{
	struct {
		double steps, excess_ns;
	} sides[2][2] = { 0 }; /* by whether it is that thread, and that core */

	table_each(struct pairing, pairing, analysis->step_sums.pairings) {
		__auto_type side = &sides[pairing_who(pairing, KIND_THREAD) == explanation->thread]
					 [pairing_who(pairing, KIND_CPU) == explanation->core];

		side->steps += (double)pairing->steps;
		side->excess_ns += (double)pairing->excess_ns[explanation->part];
	}
	double enough_steps = MAX(MIN_STEPS_ELSEWHERE, MIN_SHARE_ELSEWHERE * sides[1][1].steps);
	double enough_ns = FOLLOWS_SHARE * ratio(sides[1][1].excess_ns, sides[1][1].steps);
	bool thread_moved = sides[1][0].steps >= enough_steps,
	     core_shared = sides[0][1].steps >= enough_steps;

	if (thread_moved && sides[1][0].excess_ns >= enough_ns * sides[1][0].steps)
		return FOLLOWS_THREAD;
	if (core_shared)
		return sides[0][1].excess_ns >= enough_ns * sides[0][1].steps ? FOLLOWS_CORE
		       : thread_moved					      ? FOLLOWS_UNKNOWN
									      : FOLLOWS_THREAD;
	return thread_moved ? FOLLOWS_CORE : FOLLOWS_UNKNOWN;
}

bool code_explains(const struct analysis *analysis, const struct stack_diff *diff,
		   int64_t excess_ns)
{
	double expected =
		(double)excess_ns / NS_PER_S * (double)job_run(analysis->job, 0)->frequency_hz;

	return (double)diff->own_samples >= MAX(FOLLOWS_SHARE * expected, MIN_EXPLAINING_SAMPLES);
}

static enum kind kind_of(const struct explanation *explanation, enum follows follows)
{
	const struct straggler *straggler = &explanation->straggler;
	enum kind seen_as = explanation->candidate->kind;

	if (seen_as == KIND_HOST || (seen_as == KIND_CPU && straggler->everywhere))
		return KIND_HOST;
	if (straggler->cause == CAUSE_PREEMPTED)
		return follows != FOLLOWS_THREAD || seen_as == KIND_CPU ? KIND_CPU : KIND_THREAD;
	return cause_is_of_core(straggler->cause) ? KIND_CPU : KIND_THREAD;
}

void explanation_close(struct explanation *explanation, const struct analysis *analysis)
{
	const struct calltree *tree = job_calltree(analysis->job);
	struct straggler *straggler = &explanation->straggler;
	enum follows follows = what_it_follows(explanation, analysis);

	if (explanation->diff.stacks)
		stack_diff_functions(&explanation->diff, tree, analysis->diagnosis,
				     straggler->functions);
	straggler->samples = explanation->diff.samples;
	if (explanation->part == PART_BLOCKED)
		stack_diff_stack(&explanation->diff, tree, analysis->diagnosis, straggler->stack);
	if (explanation->part == PART_RUNNING) {
		explanation->in_own_code = code_explains(
			analysis, &explanation->diff,
			(int64_t)(explanation->compared_share * (double)explanation->excess_ns));
		if (follows == FOLLOWS_CORE)
			straggler->cause = CAUSE_SLOW_CORE;
		else if (follows == FOLLOWS_THREAD || explanation->in_own_code)
			straggler->cause = CAUSE_MORE_WORK;
		judge_by_counters(analysis, explanation->candidate, straggler);
	}
	straggler->kind = kind_of(explanation, follows);
	stack_diff_clear(&explanation->diff);
}

int stragglers_worst_first(const void *first, const void *second)
{
	const struct straggler *a = first, *b = second;

	if (a->saving != b->saving)
		return COMPARE(b->saving, a->saving);
	if (a->late_ns != b->late_ns)
		return COMPARE(b->late_ns, a->late_ns);
	return a->place.tid != b->place.tid ? COMPARE(a->place.tid, b->place.tid)
					    : COMPARE(a->cause, b->cause);
}
