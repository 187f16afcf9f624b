#include "analysis/finding.h"

/* To say what lateness follows, we must have seen this much of the thread on other cores. */
#define MIN_STEPS_ELSEWHERE 5
#define MIN_SHARE_ELSEWHERE 0.05

/* Lateness follows something if at least this share of it goes along. */
#define FOLLOWS_SHARE 0.4

#define MIN_EXPLAINING_SAMPLES 4

struct parts parts_per_step(const int64_t *part_ns, int64_t steps)
{
	int64_t n = MAX(steps, 1);

	return (struct parts){
		part_ns[PART_RUNNING] / n,    part_ns[PART_PREEMPTED] / n,
		part_ns[PART_THROTTLED] / n,  (part_ns[PART_BLOCKED] + part_ns[PART_WAKING]) / n,
		part_ns[PART_INTERRUPTS] / n, part_ns[PART_STEAL] / n
	};
}

static uint32_t pairing_who(const struct pairing *pairing, enum kind kind)
{
	return kind == KIND_THREAD ? pairing->key >> 32
	       : kind == KIND_CPU  ? (uint32_t)pairing->key
				   : core_host(pairing->key);
}

static int64_t pairing_harm_ns(const struct finding *finding, const struct pairing *pairing)
{
	return finding->part == PART_RUNNING ? pairing->behind_ns : pairing->part_ns[finding->part];
}

static void locate(struct finding *finding, const struct inquiry *inquiry)
{
	const struct accusation *accusation = finding->accusation;
	const struct pairing *worst = NULL;

	table_each(struct pairing, pairing, inquiry->evidence.pairings) {
		if (pairing_who(pairing, accusation->kind) != accusation->who)
			continue;
		int64_t more_ns =
			worst ? pairing_harm_ns(finding, pairing) - pairing_harm_ns(finding, worst)
			      : 1;

		if (more_ns > 0 || (more_ns == 0 && pairing->key < worst->key))
			worst = pairing;
	}
	finding->thread = worst ? pairing_who(worst, KIND_THREAD) : 0;
	finding->core = worst ? pairing_who(worst, KIND_CPU) : 0;
}

void name_culprit(const struct inquiry *inquiry, uint32_t host, uint32_t id,
		  struct straggler *straggler)
{
	const struct culprit *culprit = job_culprit(inquiry->job, host, id);

	if (!culprit)
		return;
	straggler->culprit = diagnosis_text(inquiry->diagnosis, culprit->name);
	straggler->culprit_pid = culprit->pid;
	straggler->culprit_tid = culprit->tid;
	if (culprit->pid && culprit->pid == job_run(inquiry->job, host)->own_pid) {
		straggler->culprit_role = CULPRIT_PROFILER;
		return;
	}
	/* When the target is the whole machine, the job is just the workers and their processes. */
	array_each(struct thread_summary, thread, inquiry->diagnosis->threads)
		if (culprit->tid && thread->place.tid == culprit->tid &&
		    job_thread_at(inquiry->job, thread->index)->host == host &&
		    (!inquiry->diagnosis->run.whole_machine || thread->steps ||
		     thread->place.pid == straggler->place.pid))
			straggler->culprit_role = CULPRIT_TARGET;
}

static void find_culprit(struct finding *finding, const struct inquiry *inquiry)
{
	const struct accusation *accusation = finding->accusation;
	bool of_thread = accusation->kind == KIND_THREAD;
	int64_t wanted =
		theft_key(0, finding->part == PART_INTERRUPTS, of_thread ? KIND_THREAD : KIND_CPU,
			  of_thread ? finding->thread : finding->core);
	struct theft worst = { 0 };

	table_each(struct theft, theft, inquiry->evidence.thefts)
		if ((theft->key & ((INT64_C(1) << 35) - 1)) == wanted &&
		    (theft->taken_ns > worst.taken_ns ||
		     (theft->taken_ns == worst.taken_ns && theft->key < worst.key)))
			worst = *theft;
	name_culprit(inquiry, core_host(finding->core), (uint64_t)worst.key >> 35,
		     &finding->straggler);
}

/* Where the others took over its work, as under a dynamic schedule, all would share the gain. */
static int64_t gain_without(const struct suspect *sums, enum part part)
{
	bool relieved = -2 * sums->all.excess_ns[PART_RUNNING] > sums->part_ns[part];
	int64_t workers = 1 + sums->peers / sums->all.steps;

	return MAX(sums->gain_without_ns[part], relieved ? sums->part_ns[part] / workers : 0);
}

static void measure(struct finding *finding)
{
	const struct accusation *accusation = finding->accusation;
	const struct suspect *sums = &accusation->sums;
	struct straggler *straggler = &finding->straggler;
	bool disturbed = accusation->ground == GROUND_DISTURBED;
	bool rare = accusation->ground == GROUND_RARE ||
		    (2 * sums->slow.gain_ns > sums->all.gain_ns &&
		     RARE_ONE_IN * sums->slow.steps < sums->all.steps);
	struct lateness lateness = rare ? sums->slow : sums->all;

	finding->part = disturbed ? accusation->part : largest_part(lateness.excess_ns);
	if (disturbed) { /* the others may have suffered as much, so it is measured against none */
		lateness = (struct lateness){ .steps = sums->all.steps };
		lateness.excess_ns[finding->part] = sums->part_ns[finding->part];
	}
	if (finding->part != PART_RUNNING && finding->part != PART_BLOCKED)
		lateness.gain_ns = gain_without(sums, finding->part);
	finding->excess_ns = lateness.excess_ns[finding->part];
	straggler->pattern = rare && !disturbed ? PATTERN_RARE : PATTERN_STEADY;
	straggler->steps = lateness.steps;
	straggler->parts = parts_per_step(lateness.excess_ns, lateness.steps);
	straggler->late_ns = parts_sum(&straggler->parts);
	straggler->saving = MIN(ratio((double)lateness.gain_ns, (double)accusation->job_ns), 1);
	if (finding->part == PART_RUNNING)
		straggler->shared_saving =
			MIN(ratio((double)lateness.shared_gain_ns, (double)accusation->job_ns), 1);
}

void finding_open(struct finding *finding, const struct inquiry *inquiry,
		  const struct accusation *accusation)
{
	struct straggler *straggler = &finding->straggler;
	struct diagnosis *diagnosis = inquiry->diagnosis;

	*finding = (struct finding){ .accusation = accusation };
	finding->of_main_source = site_is_main(
		inquiry->timeline, timeline_site(inquiry->timeline, accusation->worst_site));
	measure(finding);
	locate(finding, inquiry);
	straggler->cause = cause_of_part(finding->part);
	straggler->place = inquiry_place(inquiry, finding->thread, finding->core);
	straggler->site = diagnosis_text(
		diagnosis, timeline_site(inquiry->timeline, accusation->worst_site)->row.name);
	straggler->functions = diagnosis_array(diagnosis, sizeof(char *));
	straggler->stack = diagnosis_array(diagnosis, sizeof(char *));
	if (finding->part == PART_PREEMPTED || finding->part == PART_INTERRUPTS)
		find_culprit(finding, inquiry);
	if (finding->part == PART_RUNNING || finding->part == PART_BLOCKED)
		blame_init(&finding->blame,
			   finding->part == PART_RUNNING ? THREAD_ON_CPU : THREAD_BLOCKED);
}

enum follows {
	FOLLOWS_UNKNOWN,
	FOLLOWS_THREAD,
	FOLLOWS_CORE,
};

/* Compares the thread on its core with the thread elsewhere, or else with others on that core. */
static enum follows what_it_follows(const struct finding *finding, const struct inquiry *inquiry)
{
	struct {
		double steps, excess_ns;
	} sides[2][2] = { 0 }; /* by whether it is that thread, and that core */

	table_each(struct pairing, pairing, inquiry->evidence.pairings) {
		__auto_type side = &sides[pairing_who(pairing, KIND_THREAD) == finding->thread]
					 [pairing_who(pairing, KIND_CPU) == finding->core];

		side->steps += (double)pairing->all.steps;
		side->excess_ns += (double)pairing->all.excess_ns[finding->part];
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

bool code_explains(const struct inquiry *inquiry, const struct blame *blame, int64_t excess_ns)
{
	double expected =
		(double)excess_ns / NS_PER_S * (double)job_run(inquiry->job, 0)->frequency_hz;

	return (double)blame->own_samples >= MAX(FOLLOWS_SHARE * expected, MIN_EXPLAINING_SAMPLES);
}

void finding_close(struct finding *finding, const struct inquiry *inquiry)
{
	const struct calltree *tree = job_calltree(inquiry->job);
	struct straggler *straggler = &finding->straggler;
	enum follows follows = what_it_follows(finding, inquiry);

	if (finding->blame.stacks)
		blame_functions(&finding->blame, tree, inquiry->diagnosis, straggler->functions);
	straggler->samples = finding->blame.samples;
	if (finding->part == PART_BLOCKED)
		blame_stack(&finding->blame, tree, inquiry->diagnosis, straggler->stack);
	if (finding->part == PART_RUNNING) {
		if (follows == FOLLOWS_CORE)
			straggler->cause = CAUSE_SLOW_CORE;
		else if (follows == FOLLOWS_THREAD ||
			 code_explains(inquiry, &finding->blame, finding->excess_ns))
			straggler->cause = CAUSE_MORE_WORK;
	}
	bool of_a_core = cause_is_of_core(straggler->cause) ||
			 (straggler->cause == CAUSE_PREEMPTED &&
			  (follows != FOLLOWS_THREAD || finding->accusation->kind == KIND_CPU));

	straggler->kind = finding->accusation->kind == KIND_HOST ? KIND_HOST
			  : of_a_core				 ? KIND_CPU
								 : KIND_THREAD;
	blame_clear(&finding->blame);
}
