/*
 * Steps time each worker's work and its wait at the barrier exactly, and those that were seen stand
 * for all. But they know only the barrier: what a worker waits for in between, such as a lock or a
 * neighbour's message, still comes from its samples.
 */
#include <math.h>

#include "account/stages.h"

/* Samples overrule the steps when they differ by this many standard errors. */
#define MIN_DEVIATIONS 2

/* Of the time that could be seen. A thread that is in steps for less does something else. */
#define MIN_IN_STEPS 0.5

struct in_steps {
	double span_ns;
	double part_ns[PART_COUNT];
	double alone_ns;  /* in which it ran the serial section before a step */
	double serial_ns; /* in which it waited for another's */
};

static void add_site(const struct analysis *analysis, const struct site_sums *at_site,
		     struct in_steps *sums)
{
	const struct site *site = timeline_site(analysis->timeline, site_sums_site(at_site));
	bool leads = job_thread_at(analysis->job, site_sums_who(at_site))->row.id == site->row.team;
	int64_t before_ns = at_site->span_ns - at_site->wait_ns - sum_of_parts(at_site->part_ns);

	if (!site_is_main(analysis->timeline, site))
		return;
	sums->span_ns += (double)at_site->span_ns;
	for (int part = 0; part < PART_COUNT; part++)
		sums->part_ns[part] += (double)at_site->part_ns[part];
	/* Ranks that wait only for neighbours have turns of other lengths than the step's. */
	if (!site->row.iterates)
		*(leads ? &sums->alone_ns : &sums->serial_ns) += (double)MAX(before_ns, 0);
	sums->serial_ns += site_sums_is_solo(at_site) ? (double)at_site->wait_ns : 0;
}

static double useful_ns_of(const struct thread_account *thread, double in_steps_ns)
{
	double running_ns = thread->part_ns[PART_RUNNING];
	double useful = ratio(thread->useful_ns, running_ns);
	double error_ns = running_ns * sqrt(ratio(useful * (1 - useful), (double)thread->samples));
	double excess_ns = in_steps_ns - thread->useful_ns;

	if (excess_ns <= MIN_DEVIATIONS * error_ns)
		return in_steps_ns;
	return in_steps_ns - MIN(excess_ns, running_ns - thread->useful_ns);
}

/* A worker's sleep within a step is its own, unless the samples or the inputs say what it was for.
 */
static double blocked_ns_of(const struct thread_account *thread, double in_steps_ns)
{
	return thread->sleep_seen ? MIN(in_steps_ns, thread->lost_ns[LOSS_BLOCKED])
				  : MAX(in_steps_ns - thread->lost_ns[LOSS_INPUT], 0);
}

static void refine(struct thread_account *thread, const struct in_steps *sums)
{
	double life_ns = (double)span_ns(thread->life), scale = life_ns / sums->span_ns;
	double *lost_ns = thread->lost_ns, alone_ns = scale * sums->alone_ns;
	double by_samples_ns = thread->useful_ns;

	thread->useful_ns = useful_ns_of(thread, scale * sums->part_ns[PART_RUNNING]);
	thread->useful_ns += MIN(alone_ns, MAX(by_samples_ns - thread->useful_ns, 0));
	lost_ns[LOSS_BLOCKED] = blocked_ns_of(thread, scale * asleep_ns(sums->part_ns) +
							      (thread->sleep_seen ? alone_ns : 0));
	/* Without windows of time, these are known only from the steps. */
	if (!thread->part_ns[PART_RUNNING]) {
		lost_ns[LOSS_PREEMPTED] = scale * sums->part_ns[PART_PREEMPTED];
		lost_ns[LOSS_THROTTLED] = scale * sums->part_ns[PART_THROTTLED];
		lost_ns[LOSS_INTERRUPTS] = scale * sums->part_ns[PART_INTERRUPTS];
		lost_ns[LOSS_STEAL] = scale * sums->part_ns[PART_STEAL];
	}
	lost_ns[LOSS_PREEMPTED] =
		MIN(lost_ns[LOSS_PREEMPTED], scale * sums->part_ns[PART_PREEMPTED] + alone_ns);
	lost_ns[LOSS_WAITING] = lost_ns[LOSS_SERIAL] = 0;
	double known_ns = thread->useful_ns + sum_of(lost_ns, LOSS_COUNT);
	double rest_ns = MAX(life_ns - known_ns, 0), fit = MIN(ratio(life_ns, known_ns), 1);
	double spun_ns = thread->spun_ns[LOSS_WAITING];

	lost_ns[LOSS_SERIAL] = MIN(scale * sums->serial_ns, rest_ns);
	lost_ns[LOSS_WAITING] = rest_ns - lost_ns[LOSS_SERIAL];
	thread->spun_ns[LOSS_SERIAL] = spun_ns * ratio(lost_ns[LOSS_SERIAL], rest_ns);
	thread->spun_ns[LOSS_WAITING] = spun_ns - thread->spun_ns[LOSS_SERIAL];
	thread->useful_ns *= fit;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		lost_ns[loss] *= fit;
		thread->spun_ns[loss] = MIN(thread->spun_ns[loss], lost_ns[loss]);
	}
}

void refine_by_steps(struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;
	g_autofree struct in_steps *sums = g_new0(struct in_steps, analysis->job->threads->len);
	double seen =
		analysis->selection->steps ? 0 : diagnosis->steps.seen * diagnosis->coverage.steps;

	table_each(struct site_sums, at_site, analysis->step_sums.by_site)
		if (site_sums_kind(at_site) == KIND_THREAD)
			add_site(analysis, at_site, &sums[site_sums_who(at_site)]);
	array_each(struct thread_account, thread, analysis->account->threads) {
		const struct in_steps *own = &sums[thread->thread->index];

		if (own->span_ns > MIN_IN_STEPS * seen * (double)span_ns(thread->life))
			refine(thread, own);
	}
}
