/*
 * Threads that only take turns lose nothing, as long as every CPU that they could have does useful
 * work. They lose what a quota or a binding withholds, and what they spin away while the thread
 * that they wait for has no CPU.
 */
#include "account/crowds.h"

#include <math.h>

/* Threads want this many times their CPUs. Those that wake one another come near it by chance. */
#define MIN_DEMAND 1.2

#define MIN_SAVING 0.10

/* A thread that runs for less of the stretch is no part of a crowd, unless it is a worker. */
#define MIN_BUSY_SHARE 0.05

/* In stretches, so that 1 is one CPU throughout. */
struct group {
	GPtrArray *threads;
	double running, useful, spun, queued, throttled;
	double longest; /* the most that any one thread needs by itself */
	int64_t busy;	/* how many could run side by side */
};

static double spun_ns_of(const struct thread_account *thread)
{
	return thread->spun_ns[LOSS_WAITING] + thread->spun_ns[LOSS_SERIAL] +
	       thread->spun_ns[LOSS_LOCK];
}

static void add_thread(struct group *group, const struct thread_account *thread, double stretch_ns)
{
	double running_ns = thread->part_ns[PART_RUNNING], spun_ns = spun_ns_of(thread);
	double slept_ns = thread->is_worker ? thread->lost_ns[LOSS_BLOCKED] : 0;

	group->running += running_ns / stretch_ns;
	group->useful += MAX(running_ns - spun_ns, 0) / stretch_ns;
	group->spun += MIN(spun_ns, running_ns) / stretch_ns;
	group->queued += thread->preempted_by_job_ns / stretch_ns;
	group->throttled += thread->part_ns[PART_THROTTLED] / stretch_ns;
	group->longest = MAX(group->longest, (running_ns - spun_ns + slept_ns) / stretch_ns);
	if (thread->has_place || running_ns >= MIN_BUSY_SHARE * stretch_ns)
		g_ptr_array_add(group->threads, (void *)thread);
}

/* The threads that may run on just these CPUs; or with NULL, all. */
static struct group group_of(const struct account *account, uint32_t host, const char *cpus)
{
	struct group group = { .threads = g_ptr_array_new() };
	double stretch_ns = (double)span_ns(account->stretches[host]);

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && thread->thread->host == host &&
		    (!cpus || g_str_equal(cpus, thread->thread->row.allowed_cpus)))
			add_thread(&group, thread, stretch_ns);
	group.busy = MIN(group.threads->len, account->places);
	return group;
}

/* With that many CPUs it would take no less than its useful work, or than its busiest thread. */
static double saving_with(const struct group *group, double cpus, double withheld)
{
	double needed = MAX(group->longest, ratio(group->useful, MIN(cpus, (double)group->busy)));

	return CLAMP(MIN(withheld, 1 - needed), 0, 1);
}

static int64_t count_cpus(const char *list, int64_t online)
{
	g_autoptr(GArray) ranges = NULL;
	int64_t count = 0;

	if (!ranges_parse(list, &ranges))
		return online;
	array_each(struct range, range, ranges)
		count += MIN(range->last - range->first, online) + 1;
	return MIN(count, online);
}

static double idle_cpus_of(const struct job *job, uint32_t host)
{
	const struct run *run = job_run(job, host);
	double idle_ns = 0;

	rows_each(count, row, job->readers[host])
		idle_ns += row->counter == COUNTER_IDLE_NS ? (double)row->value : 0;
	return ratio(idle_ns, (double)(run->end_ns - run->start_ns));
}

static void keep_worse(struct crowd *worst, struct crowd crowd, const struct group *group)
{
	if (group->threads->len && crowd.saving > worst->saving) {
		g_clear_pointer(&worst->threads, g_ptr_array_unref);
		*worst = crowd;
		worst->threads = g_ptr_array_ref(group->threads);
		worst->spun = ratio(group->spun, group->running);
	}
	g_ptr_array_unref(group->threads);
}

static void try_quota(const struct analysis *analysis, uint32_t host, struct crowd *worst)
{
	struct group group = group_of(analysis->account, host, NULL);
	double online = (double)job_run(analysis->job, host)->cpus;
	struct crowd crowd = { .limit = LIMIT_QUOTA,
			       .cpus = group.running,
			       .saving = saving_with(&group, online, group.throttled) };

	for (guint i = 0; i < group.threads->len; i++) {
		const struct thread_account *thread = group.threads->pdata[i];

		if (thread->thread->row.quota_millicpus)
			crowd.cpus = (double)thread->thread->row.quota_millicpus / 1000;
	}
	keep_worse(worst, crowd, &group);
}

static void try_cpus(const struct analysis *analysis, uint32_t host, const char *list,
		     double idle_cpus, struct crowd *worst)
{
	int64_t online = job_run(analysis->job, host)->cpus;
	double cpus = (double)count_cpus(list, online);
	double more = MIN(floor(idle_cpus + 0.5), (double)online - cpus);
	struct group group = group_of(analysis->account, host, list);
	struct crowd crowd = { .limit = more > 0 ? LIMIT_BINDING : LIMIT_CPUS,
			       .cpus = cpus,
			       .idle_cpus = idle_cpus };

	if (group.running + group.queued >= MIN_DEMAND * MAX(cpus, group.running))
		crowd.saving = saving_with(&group, cpus + more,
					   ratio(group.spun, cpus) + (more > 0 ? group.queued : 0));
	keep_worse(worst, crowd, &group);
}

static struct crowd worst_crowd(const struct analysis *analysis, uint32_t host)
{
	g_autoptr(GHashTable) lists = g_hash_table_new(g_str_hash, g_str_equal);
	double idle_cpus = idle_cpus_of(analysis->job, host);
	struct crowd worst = { .saving = MIN_SAVING };

	try_quota(analysis, host, &worst);
	array_each(struct thread_account, thread, analysis->account->threads) {
		const char *list = thread->thread->row.allowed_cpus;

		if (thread->is_worker && thread->thread->host == host &&
		    thread->preempted_by_job_ns > MIN_BUSY_SHARE * (double)span_ns(thread->life) &&
		    g_hash_table_add(lists, (char *)list))
			try_cpus(analysis, host, list, idle_cpus, &worst);
	}
	return worst;
}

static void clear_crowd(void *crowd)
{
	g_ptr_array_unref(((struct crowd *)crowd)->threads);
}

void find_crowds(struct analysis *analysis)
{
	struct account *account = analysis->account;

	account->crowds = array_of(struct crowd);
	g_array_set_clear_func(account->crowds, clear_crowd);
	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		if (span_ns(account->stretches[host]) < MIN_JUDGED_NS)
			continue;
		struct crowd crowd = worst_crowd(analysis, host);

		if (crowd.threads)
			g_array_append_val(account->crowds, crowd);
	}
}

double crowding_of(const struct account *account)
{
	double most = 0;

	array_each(struct crowd, crowd, account->crowds)
		most = MAX(most, crowd->saving);
	return most;
}
