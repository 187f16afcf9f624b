/* Where no sample tells why threads slept: how much of it may have been on their own account. */
#include <math.h>

#include "account/stages.h"

/* Of the stretch. Less is not worth a look at each sample. */
#define MIN_NOTABLE_SLEEP 0.05

/* The least doubt about the time in which all sleep, as a share of the stretch. */
#define MIN_ERROR 0.005

struct company {
	const struct account *account;
	double samples, alone;
	double parts, squares; /* of the moments at which they were taken: 1/n where n were awake */
};

static const struct thread_account *busiest_of(const struct account *account)
{
	const struct thread_account *busiest = NULL;

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && (!busiest || thread->useful_ns > busiest->useful_ns))
			busiest = thread;
	return busiest;
}

static void count_company(void *context, const struct sample *sample)
{
	struct company *company = context;
	struct span stretch = company->account->stretches[0];
	double part = 1 / (1 + (double)sample->row.others_awake);

	if (!account_of(company->account, sample->thread->index)->in_program ||
	    sample->row.time_ns < stretch.from_ns || sample->row.time_ns >= stretch.until_ns)
		return;
	company->samples++;
	company->alone += !sample->row.others_awake;
	company->parts += part;
	company->squares += part * part;
}

/*
 * Threads that each sleep a share s of the time, without regard to the others, are now and then all
 * asleep: s / (n (1 - s)) times as often as just one of the n is awake. Those that take turns to
 * wait for each other never are. So that ratio bounds s.
 */
static double most_by_company(struct analysis *analysis, const struct thread_account *busiest)
{
	struct company company = { .account = analysis->account };
	double awake = 0, threads = 0;

	analysis_scan_samples(analysis, count_company, &company);
	array_each(struct thread_account, thread, analysis->account->threads) {
		if (!thread->in_program)
			continue;
		awake += ratio((double)span_ns(thread->life) - asleep_ns(thread->part_ns),
			       (double)span_ns(analysis->account->stretches[0]));
		threads += thread->useful_ns >= WORKING_SHARE * busiest->useful_ns;
	}
	if (!company.alone)
		return 1;
	double mean = company.parts / company.samples;
	double variance = MAX(company.squares / company.samples - mean * mean, 0);
	double error = MAX(awake * sqrt(variance / company.samples), MIN_ERROR);
	double all_asleep = threads * (MAX(1 - awake * mean, 0) + error);

	return all_asleep / (all_asleep + awake * company.alone / company.samples);
}

double own_share_of_sleep(struct analysis *analysis)
{
	const struct thread_account *busiest = busiest_of(analysis->account);
	double share =
		busiest ? ratio(asleep_ns(busiest->part_ns), (double)span_ns(busiest->life)) : 0;

	/* With BPF, those that sleep so much are sampled asleep. The count is of one host. */
	if (share < MIN_NOTABLE_SLEEP || analysis->job->hosts > 1 ||
	    !run_is_unprivileged(job_run(analysis->job, 0)))
		return share;
	double most = most_by_company(analysis, busiest);

	return MIN(share, most);
}
