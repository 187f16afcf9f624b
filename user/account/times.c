/* Divides each thread's life in the stretch into useful time and losses. */
#include <string.h>

#include "account/stages.h"

/* What a sample counts as: a loss, or this. */
#define USEFUL LOSS_COUNT

/* With fewer samples of a thread that waits for a CPU, those on the CPU stand in for them. */
#define MIN_RUNNABLE_SAMPLES 10

#define MIN_POOLED_SAMPLES 5

static const int counts_as[ACTIVITY_COUNT] = {
	[ACTIVITY_OWN] = USEFUL,
	[ACTIVITY_WAITING] = LOSS_WAITING,
	[ACTIVITY_LOCK] = LOSS_LOCK,
	[ACTIVITY_COMMUNICATION] = LOSS_COMMUNICATION,
	[ACTIVITY_ACCELERATOR] = LOSS_ACCELERATOR,
	[ACTIVITY_INPUT] = LOSS_INPUT,
	[ACTIVITY_GC] = LOSS_GC,
	[ACTIVITY_GIL] = LOSS_GIL,
};

/* What is known of one thread, besides the kernel's times. */
struct evidence_of_thread {
	double on_cpu[USEFUL + 1]; /* the weight of its samples, by what they count as */
	double runnable[USEFUL + 1];
	double asleep[USEFUL + 1];
	int64_t runnable_samples;
	double input_ns;
	double for_workers_ns; /* of that */
};

struct survey {
	struct analysis *analysis;
	struct evidence_of_thread *threads; /* by index */
};

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	struct evidence_of_thread *seen = &survey->threads[sample->thread->index];
	int as = counts_as[sample_activity(&sample->row)];

	if (sample->row.helps)
		account_of(survey->analysis->account, sample->thread->index)->in_program = false;
	if (!sample->selected)
		return;
	if (sample->row.state == THREAD_BLOCKED) {
		seen->asleep[as == USEFUL ? LOSS_BLOCKED : as] += sample->row.weight;
	} else if (sample->row.state == THREAD_RUNNABLE) {
		seen->runnable[as] += sample->row.weight;
		seen->runnable_samples += sample->count;
	} else {
		seen->on_cpu[as] += (double)sample->count;
		account_of(survey->analysis->account, sample->thread->index)->samples +=
			sample->count;
	}
}

/* From each tid of the program to its struct thread_account. */
static GHashTable *tids_of_host(const struct account *account, uint32_t host)
{
	GHashTable *tids = g_hash_table_new(NULL, NULL);

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && thread->thread->host == host)
			g_hash_table_insert(tids, GUINT_TO_POINTER(thread->thread->row.tid),
					    thread);
	return tids;
}

/* The share of a thread's time in that window which is in the stretch. */
static double share_inside(const struct run *run, const struct thread_account *thread,
			   int64_t window)
{
	const struct thread_row *row = &thread->thread->row;
	struct span lived = span_overlap(span_of_window(run, window),
					 (struct span){ row->start_ns, row->end_ns ?: INT64_MAX });

	return ratio((double)span_ns(span_overlap(lived, thread->life)), (double)span_ns(lived));
}

static void read_windows(const struct analysis *analysis, uint32_t host)
{
	const struct job *job = analysis->job;
	const struct run *run = job_run(job, host);
	struct span stretch = analysis->account->stretches[host];
	g_autoptr(GHashTable) tids = tids_of_host(analysis->account, host);

	rows_each(window, row, job->readers[host], .from = window_at(run, stretch.from_ns),
		  .until = window_at(run, stretch.until_ns) + 1) {
		const struct job_thread *found = job_thread(job, host, row->thread);
		const struct job_task *task = job_task(job, host, row->preempted_by);

		if (!found)
			continue;
		struct thread_account *thread = account_of(analysis->account, found->index);
		double share = share_inside(run, thread, row->step);

		for (int part = 0; part < PART_COUNT; part++)
			thread->part_ns[part] += share * (double)row->part_ns[part];
		if (task && g_hash_table_contains(tids, GUINT_TO_POINTER(task->tid)))
			thread->preempted_by_job_ns += share * (double)row->part_ns[PART_PREEMPTED];
	}
}

static GHashTable *tids_in_steps(const struct analysis *analysis, uint32_t host)
{
	GHashTable *tids = g_hash_table_new(NULL, NULL);

	array_each(struct thread_summary, thread, analysis->diagnosis->threads)
		if (thread->steps && job_thread_at(analysis->job, thread->index)->host == host)
			g_hash_table_add(tids, GUINT_TO_POINTER(thread->place.tid));
	return tids;
}

/* What comes from a pool's parent, or from a member of the same team, is no input to the job. */
static void read_inputs(struct survey *survey, uint32_t host)
{
	const struct job *job = survey->analysis->job;
	struct span stretch = survey->analysis->account->stretches[host];
	g_autoptr(GHashTable) team = tids_in_steps(survey->analysis, host);
	g_autoptr(GHashTable) own = tids_of_host(survey->analysis->account, host);

	rows_each(input, row, job->readers[host]) {
		const struct job_thread *thread = job_thread(job, host, row->thread);
		const struct job_task *feeder = job_task(job, host, row->feeder);
		struct span waited = { row->time_ns - row->blocked_ns, row->time_ns };
		double waited_ns = (double)span_ns(span_overlap(waited, stretch));

		if (!thread)
			continue;
		struct thread_account *writer =
			feeder ? g_hash_table_lookup(own, GUINT_TO_POINTER(feeder->tid)) : NULL;

		if (writer && !row->from_parent && feeder->pid != thread->row.pid &&
		    !account_of(survey->analysis->account, thread->index)->is_creator)
			writer->is_piped =
				account_of(survey->analysis->account, thread->index)->is_piped =
					true;
		survey->threads[thread->index].input_ns += waited_ns;
		if (row->from_parent ||
		    (feeder && g_hash_table_contains(team, GUINT_TO_POINTER(feeder->tid))))
			survey->threads[thread->index].for_workers_ns += waited_ns;
	}
}

/* Windows in which a thread only slept have no rows. */
static void fill_life(struct thread_account *thread)
{
	double life_ns = (double)span_ns(thread->life);

	thread->part_ns[PART_BLOCKED] = 0;
	double awake_ns = sum_of(thread->part_ns, PART_COUNT);
	double scale = awake_ns > life_ns ? life_ns / awake_ns : 1;

	for (int part = 0; part < PART_COUNT; part++)
		thread->part_ns[part] *= scale;
	thread->preempted_by_job_ns *= scale;
	thread->part_ns[PART_BLOCKED] = MAX(life_ns - awake_ns, 0);
}

static double waiting_share(const double *samples)
{
	return ratio(samples[LOSS_WAITING], sum_of(samples, USEFUL + 1));
}

/* Time that is taken from a thread while it only spins is no further loss. */
static void book_taken(struct thread_account *thread, enum part part, enum loss loss,
		       double waiting)
{
	double on_cpu = part_table[part].state == THREAD_ON_CPU;

	thread->lost_ns[loss] += (1 - waiting) * thread->part_ns[part];
	thread->lost_ns[LOSS_WAITING] += waiting * thread->part_ns[part];
	thread->spun_ns[loss] += on_cpu * (1 - waiting) * thread->part_ns[part];
	thread->spun_ns[LOSS_WAITING] += on_cpu * waiting * thread->part_ns[part];
}

static void divide_awake(struct thread_account *thread, const struct evidence_of_thread *seen)
{
	double running_ns = thread->part_ns[PART_RUNNING];
	double samples = sum_of(seen->on_cpu, USEFUL + 1), waiting = waiting_share(seen->on_cpu);

	thread->useful_ns = samples ? running_ns * seen->on_cpu[USEFUL] / samples : running_ns;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		thread->lost_ns[loss] = thread->spun_ns[loss] =
			running_ns * ratio(seen->on_cpu[loss], samples);
	book_taken(thread, PART_INTERRUPTS, LOSS_INTERRUPTS, waiting);
	book_taken(thread, PART_STEAL, LOSS_STEAL, waiting);
	book_taken(thread, PART_PREEMPTED, LOSS_PREEMPTED,
		   seen->runnable_samples < MIN_RUNNABLE_SAMPLES ? waiting
								 : waiting_share(seen->runnable));
	/* A quota stops all workers at once, and so also the one that a spinner waits for. */
	book_taken(thread, PART_THROTTLED, LOSS_THROTTLED, 0);
}

/*
 * Where no sample tells why it slept, a thread is taken to sleep on its own account for
 * `own_share` of its life, and to wait for the others beyond that.
 */
static void divide_sleep(struct thread_account *thread, const struct evidence_of_thread *seen,
			 double own_share)
{
	double sleep_ns = asleep_ns(thread->part_ns), samples = sum_of(seen->asleep, LOSS_COUNT);

	if (thread->sleep_seen) {
		for (int loss = 0; loss < LOSS_COUNT; loss++)
			thread->lost_ns[loss] += sleep_ns * seen->asleep[loss] / samples;
		return;
	}
	double input_ns = MIN(seen->input_ns, sleep_ns);
	double own_ns =
		CLAMP(own_share * (double)span_ns(thread->life) - input_ns, 0, sleep_ns - input_ns);

	thread->lost_ns[LOSS_INPUT] += input_ns;
	thread->lost_ns[LOSS_BLOCKED] += own_ns;
	thread->lost_ns[LOSS_WAITING] += sleep_ns - input_ns - own_ns;
}

static void divide_input(struct thread_account *thread, const struct evidence_of_thread *seen)
{
	double waiting_ns =
		thread->lost_ns[LOSS_INPUT] * ratio(seen->for_workers_ns, seen->input_ns);

	thread->lost_ns[LOSS_INPUT] -= waiting_ns;
	thread->lost_ns[LOSS_WAITING] += waiting_ns;
}

static bool is_brief(const struct account *account, const struct thread_account *thread)
{
	return thread->in_program && !thread->is_creator &&
	       2 * span_ns(thread->life) < span_ns(account->stretches[thread->thread->host]);
}

/*
 * Threads that live briefly may never be sampled asleep. Together they are, and what they spin for
 * is also what they go on to sleep for.
 */
static void pool_brief_threads(const struct account *account, struct evidence_of_thread *threads)
{
	double pooled[USEFUL + 1] = { 0 };

	array_each(struct thread_account, thread, account->threads)
		for (int loss = 0; is_brief(account, thread) && loss < LOSS_COUNT; loss++)
			pooled[loss] += threads[thread->thread->index].asleep[loss] +
					threads[thread->thread->index].on_cpu[loss];
	if (sum_of(pooled, LOSS_COUNT) < MIN_POOLED_SAMPLES)
		return;
	array_each(struct thread_account, thread, account->threads) {
		double *asleep = threads[thread->thread->index].asleep;

		if (is_brief(account, thread) && !sum_of(asleep, LOSS_COUNT))
			memcpy(asleep, pooled, sizeof(pooled));
	}
}

void divide_times(struct analysis *analysis)
{
	struct account *account = analysis->account;
	g_autofree struct evidence_of_thread *threads =
		g_new0(struct evidence_of_thread, account->threads->len);
	struct survey survey = { .analysis = analysis, .threads = threads };

	account_scan_sums(analysis, count_sample, &survey);
	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		read_windows(analysis, host);
		read_inputs(&survey, host);
	}
	array_each(struct thread_account, thread, account->threads) {
		fill_life(thread);
		divide_awake(thread, &threads[thread->thread->index]);
	}
	pool_brief_threads(account, threads);
	double own_share = own_share_of_sleep(analysis);

	array_each(struct thread_account, thread, account->threads) {
		const struct evidence_of_thread *seen = &threads[thread->thread->index];

		thread->sleep_seen = account->sees_spinning && sum_of(seen->asleep, LOSS_COUNT) > 0;
		divide_sleep(thread, seen, own_share);
		divide_input(thread, seen);
	}
}
