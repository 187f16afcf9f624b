/* Whether the workers sleep for much of their time, other than for one another, and where. */
#include "account/account.h"
#include "summary/hottest.h"

/* Of all CPUs' time. If the job uses this much, less sleep would gain it nothing. */
#define FULL_SHARE 0.9

struct survey {
	const struct account *account;
	int64_t *node_counts;
};

static double share_asleep(const struct account *account)
{
	double asleep_ns = 0, all_ns = 0;

	array_each(struct thread_account, thread, account->threads) {
		if (!thread->has_place)
			continue;
		asleep_ns += thread->lost_ns[LOSS_BLOCKED] + thread->lost_ns[LOSS_LOCK] -
			     thread->spun_ns[LOSS_LOCK];
		all_ns += (double)span_ns(thread->life);
	}
	return ratio(asleep_ns, all_ns);
}

static bool fills_the_cpus(const struct diagnosis *diagnosis)
{
	double running_ns = 0;

	array_each(struct thread_summary, thread, diagnosis->threads)
		running_ns += (double)thread->times.running_ns;
	return running_ns >=
	       FULL_SHARE * (double)diagnosis->run.cpus * (double)diagnosis->run.duration_ns;
}

static bool is_explained(const struct diagnosis *diagnosis)
{
	return diagnosis_starved(diagnosis) || diagnosis_empty_gauge(diagnosis) ||
	       diagnosis->pipeline.steps;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	enum activity activity = sample_activity(&sample->row);

	if (sample->selected && sample->row.state == THREAD_BLOCKED &&
	    (activity == ACTIVITY_OWN || activity == ACTIVITY_LOCK) &&
	    account_of(survey->account, sample->thread->index)->has_place)
		survey->node_counts[sample->node] += sample->row.weight;
}

static void find_place(struct analysis *analysis)
{
	const struct calltree *tree = job_calltree(analysis->job);
	g_autofree int64_t *node_counts = g_new0(int64_t, tree->nodes->len);
	g_autoptr(GArray) waits = array_of(struct function_summary);

	account_scan_sums(
		analysis, count_sample,
		&(struct survey){ .account = analysis->account, .node_counts = node_counts });
	find_longest_waits(analysis->diagnosis, tree, node_counts, waits);
	if (!waits->len)
		return;
	const struct function_summary *longest = &g_array_index(waits, struct function_summary, 0);

	analysis->diagnosis->blocking.function = longest->name;
	analysis->diagnosis->blocking.call = longest->call;
}

void find_blocking(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct blocking *blocking = &diagnosis->blocking;

	/* Most of a machine's programs are meant to idle. */
	if (diagnosis->run.whole_machine && !analysis->account->by_steps)
		return;
	blocking->share = share_asleep(analysis->account);
	blocking->notable = blocking->share >= MUCH_BLOCKED &&
			    diagnosis->run.duration_ns >= MIN_JUDGED_NS &&
			    !fills_the_cpus(diagnosis) && !is_explained(diagnosis);
	if (blocking->notable)
		find_place(analysis);
}
