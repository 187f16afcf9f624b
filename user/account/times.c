/* Divides each thread's life in the stretch into useful time and losses. */
#include <math.h>

#include "account/stages.h"

/* What a sample counts as: a loss, or this. */
#define USEFUL LOSS_COUNT

/* Samples overrule the steps when they differ by this many standard errors. */
#define MIN_DEVIATIONS 3

/* What is known of one thread, besides the kernel's times. */
struct evidence_of_thread {
	double on_cpu[LOSS_COUNT + 1]; /* samples, by what they count as */
	double asleep[LOSS_COUNT + 1];
	double input_ns;
	struct {
		double part_ns[PART_COUNT];
		double wait_ns, serial_ns;
	} in_steps;
};

struct survey {
	struct analysis *analysis;
	struct evidence_of_thread *threads; /* by index */
};

static double sum_of(const double *values, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static int counts_as(const struct sample_row *row)
{
	if (row->waiting)
		return LOSS_WAITING;
	return row->state == THREAD_BLOCKED ? LOSS_BLOCKED : USEFUL;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	struct evidence_of_thread *seen = &survey->threads[sample->thread->index];

	if (!sample->selected)
		return;
	if (sample->row.state == THREAD_BLOCKED)
		seen->asleep[counts_as(&sample->row)] += sample->row.weight;
	if (sample->row.state == THREAD_ON_CPU) {
		seen->on_cpu[counts_as(&sample->row)] += (double)sample->count;
		account_of(survey->analysis->account, sample->thread->index)->samples +=
			sample->count;
	}
}

static GHashTable *tids_of_host(const struct account *account, uint32_t host)
{
	GHashTable *tids = g_hash_table_new(NULL, NULL);

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && thread->thread->host == host)
			g_hash_table_add(tids, GUINT_TO_POINTER(thread->thread->row.tid));
	return tids;
}

/* The share of a thread's time in that window which is in the stretch. */
static double share_inside(const struct run *run, const struct thread_account *thread,
			   int64_t window)
{
	const struct thread_row *row = &thread->thread->row;
	int64_t from_ns = run->origin_ns + window * run->window_ns;
	struct span lived = { MAX(MAX(from_ns, row->start_ns), run->start_ns),
			      MIN(MIN(from_ns + run->window_ns, row->end_ns ?: INT64_MAX),
				  run->end_ns) };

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

static void read_inputs(struct survey *survey, uint32_t host)
{
	const struct job *job = survey->analysis->job;
	struct span stretch = survey->analysis->account->stretches[host];

	rows_each(input, row, job->readers[host]) {
		const struct job_thread *thread = job_thread(job, host, row->thread);
		struct span waited = { row->time_ns - row->blocked_ns, row->time_ns };

		if (thread)
			survey->threads[thread->index].input_ns +=
				(double)span_ns(span_overlap(waited, stretch));
	}
}

/* In a serial section all wait but one, and no share holds that time. */
static void read_steps(struct survey *survey)
{
	const struct analysis *analysis = survey->analysis;
	const struct timeline *timeline = analysis->timeline;

	table_each(struct site_sums, at_site, analysis->step_sums.by_site) {
		if (site_sums_kind(at_site) != KIND_THREAD ||
		    !site_is_main(timeline, timeline_site(timeline, site_sums_site(at_site))))
			continue;
		struct evidence_of_thread *seen = &survey->threads[site_sums_who(at_site)];
		int64_t unshared_ns =
			at_site->span_ns - at_site->wait_ns - sum_of_parts(at_site->part_ns);

		for (int part = 0; part < PART_COUNT; part++)
			seen->in_steps.part_ns[part] += (double)at_site->part_ns[part];
		seen->in_steps.serial_ns += (double)MAX(unshared_ns, 0);
		*(site_sums_is_solo(at_site) ? &seen->in_steps.serial_ns
					     : &seen->in_steps.wait_ns) += (double)at_site->wait_ns;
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

/* Time that is taken from a thread while it only spins is no further loss. */
static void divide_awake(struct thread_account *thread, const struct evidence_of_thread *seen)
{
	static const struct {
		enum part part;
		enum loss loss;
	} taken[] = { { PART_PREEMPTED, LOSS_PREEMPTED },
		      { PART_THROTTLED, LOSS_THROTTLED },
		      { PART_INTERRUPTS, LOSS_INTERRUPTS },
		      { PART_STEAL, LOSS_STEAL } };
	double samples = sum_of(seen->on_cpu, LOSS_COUNT + 1);
	double working = 1 - ratio(seen->on_cpu[LOSS_WAITING], samples);

	thread->useful_ns = thread->part_ns[PART_RUNNING];
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		thread->spun_ns[loss] =
			thread->part_ns[PART_RUNNING] * ratio(seen->on_cpu[loss], samples);
		thread->lost_ns[loss] = thread->spun_ns[loss];
		thread->useful_ns = MAX(thread->useful_ns - thread->spun_ns[loss], 0);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(taken); i++) {
		double taken_ns = thread->part_ns[taken[i].part];

		thread->lost_ns[taken[i].loss] += working * taken_ns;
		thread->lost_ns[LOSS_WAITING] += (1 - working) * taken_ns;
		if (part_table[taken[i].part].state == THREAD_ON_CPU) {
			thread->spun_ns[taken[i].loss] += working * taken_ns;
			thread->spun_ns[LOSS_WAITING] += (1 - working) * taken_ns;
		}
	}
}

static double asleep_ns(const double *part_ns)
{
	return part_ns[PART_BLOCKED] + part_ns[PART_WAKING];
}

/*
 * Without samples of its sleep, a thread is taken to sleep on its own account for as long as the
 * busiest one does, and to wait for the others beyond that.
 */
static void divide_sleep(struct thread_account *thread, const struct evidence_of_thread *seen,
			 double own_share)
{
	double sleep_ns = asleep_ns(thread->part_ns), samples = sum_of(seen->asleep, LOSS_COUNT);

	if (samples) {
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

/* Moves up to `most_ns` from the steps' figure `from_ns` to the losses that the samples saw. */
static void move_to_losses(double *from_ns, double most_ns, const double *seen_ns, double *lost_ns)
{
	double all_ns = sum_of(seen_ns, LOSS_COUNT), moved_ns = CLAMP(most_ns, 0, *from_ns);

	if (all_ns <= 0)
		return;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		lost_ns[loss] += moved_ns * seen_ns[loss] / all_ns;
	*from_ns -= moved_ns;
}

/*
 * The steps that were seen stand for all. They know only the barrier, so what a worker does between
 * two barriers, such as to spin for a message or to sleep at a lock, still comes from the samples.
 */
static void divide_by_steps(struct thread_account *thread, const struct evidence_of_thread *seen)
{
	double life_ns = (double)span_ns(thread->life), part_ns[PART_COUNT];
	double scale = ratio(life_ns, sum_of(seen->in_steps.part_ns, PART_COUNT) +
					      seen->in_steps.wait_ns + seen->in_steps.serial_ns);
	double spun_ns[LOSS_COUNT], slept_ns[LOSS_COUNT];

	if (!scale)
		return;
	for (int part = 0; part < PART_COUNT; part++)
		part_ns[part] = scale * seen->in_steps.part_ns[part];
	double lost_ns[LOSS_COUNT] = { [LOSS_WAITING] = scale * seen->in_steps.wait_ns,
				       [LOSS_SERIAL] = scale * seen->in_steps.serial_ns,
				       [LOSS_BLOCKED] = asleep_ns(part_ns),
				       [LOSS_PREEMPTED] = part_ns[PART_PREEMPTED],
				       [LOSS_THROTTLED] = part_ns[PART_THROTTLED],
				       [LOSS_INTERRUPTS] = part_ns[PART_INTERRUPTS],
				       [LOSS_STEAL] = part_ns[PART_STEAL] };
	double running_ns = thread->part_ns[PART_RUNNING], useful_ns = part_ns[PART_RUNNING];
	double samples = (double)thread->samples, sleep_ns = asleep_ns(thread->part_ns);
	double useful = ratio(thread->useful_ns, running_ns);
	double error_ns = running_ns * sqrt(ratio(useful * (1 - useful), samples));

	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		spun_ns[loss] = running_ns * ratio(seen->on_cpu[loss], samples);
		slept_ns[loss] =
			sleep_ns * ratio(seen->asleep[loss], sum_of(seen->asleep, LOSS_COUNT));
	}
	spun_ns[LOSS_WAITING] = MAX(spun_ns[LOSS_WAITING] - MAX(running_ns - useful_ns, 0), 0);
	slept_ns[LOSS_WAITING] =
		MAX(slept_ns[LOSS_WAITING] - MAX(sleep_ns - lost_ns[LOSS_BLOCKED], 0), 0);
	slept_ns[LOSS_INPUT] = MAX(slept_ns[LOSS_INPUT], MIN(seen->input_ns, sleep_ns));
	slept_ns[LOSS_BLOCKED] = 0;
	if (useful_ns - thread->useful_ns > MIN_DEVIATIONS * error_ns)
		move_to_losses(&useful_ns, useful_ns - thread->useful_ns, spun_ns, lost_ns);
	move_to_losses(&lost_ns[LOSS_BLOCKED], sum_of(slept_ns, LOSS_COUNT), slept_ns, lost_ns);
	thread->useful_ns = useful_ns;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		thread->lost_ns[loss] = lost_ns[loss];
		thread->spun_ns[loss] = MIN(thread->spun_ns[loss], lost_ns[loss]);
	}
}

static double sleep_of_busiest(const struct account *account)
{
	const struct thread_account *busiest = NULL;

	array_each(struct thread_account, thread, account->threads)
		if (thread->in_program && (!busiest || thread->useful_ns > busiest->useful_ns))
			busiest = thread;
	return busiest ? ratio(asleep_ns(busiest->part_ns), (double)span_ns(busiest->life)) : 0;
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
	if (account->by_steps)
		read_steps(&survey);
	array_each(struct thread_account, thread, account->threads) {
		fill_life(thread);
		divide_awake(thread, &threads[thread->thread->index]);
	}
	double own_share = sleep_of_busiest(account);

	array_each(struct thread_account, thread, account->threads) {
		divide_sleep(thread, &threads[thread->thread->index], own_share);
		divide_by_steps(thread, &threads[thread->thread->index]);
	}
}
