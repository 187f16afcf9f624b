/* Where no sample tells why threads slept: how much of it may have been on their own account. */
#include "account/stages.h"

/* Of the stretch. Less is not worth a look at each sample. */
#define MIN_NOTABLE_SLEEP 0.05

struct census {
	const struct account *account;
	double samples, alone;
};

static const struct thread_account *busiest_of(const struct account *account)
{
	const struct thread_account *busiest = NULL;

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && (!busiest || thread->useful_ns > busiest->useful_ns))
			busiest = thread;
	return busiest;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct census *census = context;
	struct span stretch = census->account->stretches[0];

	if (!account_of(census->account, sample->thread->index)->in_program ||
	    sample->row.time_ns < stretch.from_ns || sample->row.time_ns >= stretch.until_ns)
		return;
	census->samples++;
	census->alone += !sample->row.others_awake;
}

/* At most; it is counted as it ends, so some of it may lie before the stretch. */
static double all_asleep_ns(const struct analysis *analysis)
{
	struct span stretch = analysis->account->stretches[0];
	double sum_ns = 0;

	rows_each(count, row, analysis->job->readers[0]) {
		if (row->counter != COUNTER_ALL_ASLEEP_NS || row->time_ns <= stretch.from_ns)
			continue;
		sum_ns += (double)MIN(row->value, row->time_ns - stretch.from_ns);
		if (row->time_ns >= stretch.until_ns)
			break;
	}
	return sum_ns;
}

/*
 * Threads that each sleep a share s of the time, without regard to the others, are now and then all
 * asleep: s / (n (1 - s)) times as often as just one of the n is awake. Those that take turns to
 * wait for each other never are. So that ratio bounds s.
 */
static double most_by_company(struct analysis *analysis, const struct thread_account *busiest)
{
	struct census census = { .account = analysis->account };
	double awake_ns = 0, threads = 0;

	analysis_scan_samples(analysis, count_sample, &census);
	array_each(struct thread_account, thread, analysis->account->threads) {
		if (!thread->in_program)
			continue;
		awake_ns += (double)span_ns(thread->life) - asleep_ns(thread->part_ns);
		threads += thread->useful_ns >= WORKING_SHARE * busiest->useful_ns;
	}
	if (!census.alone)
		return 1;
	double weighted_ns = threads * all_asleep_ns(analysis);

	return ratio(weighted_ns, weighted_ns + awake_ns * census.alone / census.samples);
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
