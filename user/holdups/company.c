#include "holdups/company.h"

#include <math.h>

#include "model/path.h"
#include "model/rounds.h"

/* More samples would not make a saving more exact than a job repeats itself. */
#define MAX_SAMPLES 200000

/* With a smaller share of spinning, or of running, all threads that are awake are taken as alike.
 */
#define NEGLIGIBLE 0.05

/* The usual peak holds for this share of the time at work. */
#define PEAK_SHARE 0.05

/*
 * Workers that never work together take turns. Those beside a very late one have so little to do
 * that a share of their own work must be enough.
 */
#define MIN_TOGETHER 0.03
#define MIN_TOGETHER_OF_LESSER 0.2

/* The time in which nobody works is known well enough from this many visits to the sleepers. */
#define MIN_VISITS 20
#define MAX_CALIBRATION 1.3

struct reading {
	struct company *company;
	const struct account *account;
	bool has_counts;       /* its samples say how many of the target's threads were awake */
	bool counted;	       /* and those that are not the job's do not blur that */
	uint32_t bystanders;   /* threads that are always awake and do none of the work */
	int64_t stride;	       /* one round in so many is kept */
	uint32_t asleep;       /* at the latest visit */
	double visits, stalls; /* samples of sleepers, and those at which nobody was at work */

	/* The latest sample of a worker on a CPU, and its index among the works or -1. */
	struct sample last;
	int64_t last_work;
};

double own_work_of(const struct thread_account *thread)
{
	return thread->useful_ns + (thread->is_worker ? thread->lost_ns[LOSS_BLOCKED] : 0);
}

static double awake_ns_of(const struct thread_account *thread)
{
	return (double)span_ns(thread->life) - thread->part_ns[PART_BLOCKED];
}

/* How long each moment of its running took, when others than the job had its CPU in between. */
static double slowdown_of(const struct thread_account *thread)
{
	double running_ns = thread->part_ns[PART_RUNNING] + thread->part_ns[PART_INTERRUPTS] +
			    thread->part_ns[PART_STEAL];

	return 1 + ratio(thread->part_ns[PART_PREEMPTED] - thread->preempted_by_job_ns +
				 thread->part_ns[PART_THROTTLED],
			 running_ns);
}

double demand_for(const struct thread_account *thread)
{
	return own_work_of(thread) +
	       thread->useful_ns *
		       MAX(ratio(awake_ns_of(thread), thread->part_ns[PART_RUNNING]) - 1, 0);
}

static bool waits_for_others(const struct sample *sample)
{
	enum activity activity = sample_activity(&sample->row);

	return activity == ACTIVITY_WAITING || activity == ACTIVITY_INPUT;
}

static bool is_on_cpu(const struct sample *sample)
{
	return sample->row.state == THREAD_ON_CPU;
}

static bool is_work(const struct reading *reading, const struct sample *sample)
{
	enum activity activity = sample_activity(&sample->row);

	if (is_on_cpu(sample))
		return !activity_waits(activity);
	return sample->row.state == THREAD_BLOCKED && activity == ACTIVITY_OWN &&
	       account_of(reading->account, sample->thread->index)->is_worker;
}

static bool is_covered(const struct reading *reading, const struct sample *sample)
{
	struct span stretch = reading->account->stretches[sample->thread->host];

	return account_of(reading->account, sample->thread->index)->in_program &&
	       sample->row.time_ns >= stretch.from_ns && sample->row.time_ns < stretch.until_ns;
}

/* A visit samples each sleeper once, so it ends where a thread comes again or time has passed. */
static uint32_t sleepers_at_visit(const struct reading *reading, const struct round *round,
				  size_t *index)
{
	const struct sample *first = &round->samples[*index], *last = first;
	uint32_t asleep = 0;

	for (size_t i = *index; i < round->count; i++) {
		const struct sample *sample = &round->samples[i];

		if (sample->row.state != THREAD_BLOCKED)
			continue;
		if (sample->row.time_ns - last->row.time_ns > round->length_ns / 4 ||
		    (sample != first && sample->thread == first->thread))
			break;
		asleep += is_work(reading, sample);
		last = sample;
		*index = i + 1;
	}
	return asleep;
}

static uint32_t others_awake(const struct reading *reading, const struct sample *sample,
			     uint32_t on_cpus)
{
	if (reading->counted)
		return sample->row.others_awake -
		       MIN(reading->bystanders, sample->row.others_awake);
	uint32_t in_round = on_cpus - MIN(is_on_cpu(sample), on_cpus);

	return reading->has_counts ? MIN(in_round, sample->row.others_awake) : in_round;
}

static struct work work_from(const struct reading *reading, const struct round *round,
			     const struct sample *sample, uint32_t on_cpus)
{
	const struct company *company = reading->company;
	const struct thread_account *thread = account_of(reading->account, sample->thread->index);
	struct span stretch = reading->account->stretches[round->host];
	bool sleeps = !is_on_cpu(sample);
	double rounds =
		(double)reading->stride * (sleeps ? sample->row.weight : slowdown_of(thread));

	return (struct work){
		.thread = sample->thread->index,
		.node = sample->node,
		.core = sample->core,
		.awake = others_awake(reading, sample, on_cpus),
		.asleep = reading->asleep - MIN(sleeps, reading->asleep),
		.share = (float)(rounds * (double)round->length_ns / company->stretch_ns),
		.when = (float)ratio((double)(sample->row.time_ns - stretch.from_ns),
				     (double)span_ns(stretch)),
		.sleeps = sleeps,
		.critical = path_holds(job_path(company->analysis->job, round->host),
				       sample->row.time_ns),
	};
}

/* Tells this sample and the one before it of each other. `index` is its own among the works. */
static void introduce(struct reading *reading, const struct round *round,
		      const struct sample *sample, int64_t index)
{
	const struct sample *last = &reading->last;
	float gap =
		(float)MAX(sample->row.time_ns - last->row.time_ns, 1) / (float)round->length_ns;

	if (last->thread && last->thread != sample->thread && last->thread->host == round->host) {
		if (index >= 0)
			work_at(reading->company, index)->neighbours[0] =
				(struct neighbour){ .gap_rounds = gap,
						    .spins = waits_for_others(last) };
		if (reading->last_work >= 0)
			work_at(reading->company, reading->last_work)->neighbours[1] =
				(struct neighbour){ .gap_rounds = gap,
						    .spins = waits_for_others(sample) };
	}
	reading->last = *sample;
	reading->last_work = index;
}

static void read_sample(struct reading *reading, const struct round *round,
			const struct sample *sample, uint32_t on_cpus)
{
	struct company *company = reading->company;
	struct work work = work_from(reading, round, sample, on_cpus);
	bool is_worker = account_of(reading->account, work.thread)->is_worker;
	bool works = is_work(reading, sample);

	if (works)
		g_array_append_val(company->works, work);
	else if (is_worker && waits_for_others(sample) && company->waits->len < MAX_SAMPLES)
		g_array_append_val(company->waits, work);
	if (is_worker && is_on_cpu(sample))
		introduce(reading, round, sample, works ? (int64_t)company->works->len - 1 : -1);
}

static void read_round(void *context, const struct round *round)
{
	struct reading *reading = context;
	uint32_t on_cpus = 0;
	size_t visit_end = 0;

	if (round->number % reading->stride)
		return;
	for (size_t i = 0; i < round->count; i++)
		on_cpus += is_on_cpu(&round->samples[i]) && is_covered(reading, &round->samples[i]);
	for (size_t i = 0; i < round->count; i++) {
		const struct sample *sample = &round->samples[i];

		if (sample->row.state == THREAD_RUNNABLE || !is_covered(reading, sample))
			continue;
		if (!is_on_cpu(sample) && i >= visit_end) {
			visit_end = i;
			reading->asleep = sleepers_at_visit(reading, round, &visit_end);
			reading->visits++;
			reading->stalls +=
				!reading->asleep && !others_awake(reading, sample, on_cpus);
		}
		read_sample(reading, round, sample, on_cpus);
	}
}

/* The account's times, in stretches. */
struct times_awake {
	double useful, slept, spun, awake, running, bystanding;
};

static struct times_awake sum_times(const struct company *company)
{
	struct times_awake sum = { 0 };

	array_each(struct thread_account, thread, company->analysis->account->threads) {
		double spun_ns = thread->spun_ns[LOSS_WAITING] + thread->spun_ns[LOSS_SERIAL];
		double awake = awake_ns_of(thread) / company->stretch_ns;

		if (!thread->in_program || (!thread->is_worker && spun_ns > thread->useful_ns)) {
			sum.bystanding += awake;
			continue;
		}
		sum.useful += thread->useful_ns / company->stretch_ns;
		sum.slept += (own_work_of(thread) - thread->useful_ns) / company->stretch_ns;
		sum.spun += spun_ns / company->stretch_ns;
		sum.running += thread->part_ns[PART_RUNNING] / company->stretch_ns;
		sum.awake += awake - thread->part_ns[PART_WAKING] / company->stretch_ns;
	}
	return sum;
}

static enum awake_threads judge_awake(const struct reading *reading, const struct times_awake *sum)
{
	if (!reading->counted)
		return AWAKE_UNSURE;
	if (sum->useful < NEGLIGIBLE * sum->slept)
		return AWAKE_SPIN;
	return sum->spun < NEGLIGIBLE ? AWAKE_WORK : AWAKE_UNSURE;
}

static int64_t getting_on(const struct company *company, const struct work *work)
{
	int64_t level = level_of(company, work);

	return work->sleeps ? level : MIN(level, MAX(company->cpus, 1));
}

double share_at_work(const struct company *company, int64_t least_level)
{
	double share = 0;

	array_each(struct work, work, company->works)
		if (level_of(company, work) >= least_level)
			share += work->share / (double)getting_on(company, work);
	return share;
}

bool works_side_by_side(const struct company *company)
{
	double all_ns = 0, most_ns = 0;

	array_each(struct thread_account, thread, company->analysis->account->threads) {
		all_ns += thread->is_worker ? own_work_of(thread) : 0;
		most_ns = MAX(most_ns, thread->is_worker ? own_work_of(thread) : 0);
	}
	double lesser = (all_ns - most_ns) / company->stretch_ns;

	return share_at_work(company, 2) > MIN(MIN_TOGETHER, MIN_TOGETHER_OF_LESSER * lesser);
}

static int64_t usual_peak(const struct company *company)
{
	int64_t most = company->analysis->account->places, peak = most;
	g_autofree double *shares = g_new0(double, most + 1);
	double all = share_at_work(company, 1);

	array_each(struct work, work, company->works)
		shares[MIN(level_of(company, work), most)] +=
			work->share / (double)getting_on(company, work);
	for (; peak > 1 && shares[peak] < PEAK_SHARE * all; peak--)
		shares[peak - 1] += shares[peak];
	return peak == 1 && works_side_by_side(company) ? MIN(2, most) : peak;
}

/*
 * Two seconds hold only 200 rounds, which leaves a share uncertain by some four points. But the
 * kernel has timed the threads' sleep exactly, so samples need only say how it is divided.
 */
static double calibration_of(const struct reading *reading, const struct times_awake *sum)
{
	const struct company *company = reading->company;
	double width = (double)company->width, sampled = 0;

	if (company->awake != AWAKE_WORK || reading->visits < MIN_VISITS ||
	    company->width > company->cpus || sum->slept > NEGLIGIBLE)
		return 1;
	array_each(struct work, work, company->works)
		sampled += work->share * (width / (double)level_of(company, work) - 1);
	double timed = width * (1 - reading->stalls / reading->visits) - sum->awake;

	return sampled > 0 ? CLAMP(timed / sampled, 1 / MAX_CALIBRATION, MAX_CALIBRATION) : 1;
}

/* Also in the places that stand empty, where threads come and go. */
static double waiting_in(const struct company *company)
{
	const struct account *account = company->analysis->account;
	double waiting_ns = (double)account->places * company->stretch_ns;

	array_each(struct thread_account, thread, account->threads) {
		double spun_ns = thread->spun_ns[LOSS_WAITING] + thread->spun_ns[LOSS_SERIAL];

		if (thread->is_worker)
			waiting_ns += waiting_of(thread) + spun_ns * (slowdown_of(thread) - 1) -
				      (double)span_ns(thread->life);
	}
	/* A main thread that only ever works in turns with the others is no place that stood idle.
	 */
	return waiting_ns / company->stretch_ns - (double)MAX(account->places - company->width, 0);
}

static void measure(struct reading *reading, const struct times_awake *sum)
{
	struct company *company = reading->company;
	const struct analysis *analysis = company->analysis;

	company->awake = judge_awake(reading, sum);
	company->cpus = analysis->diagnosis->efficiency.cpus;
	company->width = reading->counted ? usual_peak(company) : analysis->account->places;
	company->cpus =
		sum->slept > sum->useful ? company->width : MIN(company->cpus, company->width);
	company->waiting = MAX(waiting_in(company), 0);
	company->disturbed = ratio(sum->awake - sum->running, sum->awake + sum->slept);
	company->calibration = calibration_of(reading, sum);
}

struct company *company_read(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct company *company = g_new(struct company, 1);

	*company =
		(struct company){ .analysis = analysis,
				  .works = array_of(struct work),
				  .waits = array_of(struct work),
				  .stretch_ns = (double)MAX(diagnosis->efficiency.steady_ns, 1) };
	struct times_awake sum = sum_times(company);
	double rounds = company->stretch_ns / (double)round_length_ns(job_run(analysis->job, 0));
	struct reading reading = {
		.company = company,
		.account = analysis->account,
		.bystanders = (uint32_t)lround(sum.bystanding),
		.stride = 1 + (int64_t)((sum.running + sum.slept) * rounds / MAX_SAMPLES),
		.last_work = -1,
	};

	/* The count is of one host's whole target, so bystanders that come and go would blur it. */
	reading.has_counts =
		analysis->job->hosts == 1 && (job_run(analysis->job, 0)->has_path ||
					      run_is_unprivileged(job_run(analysis->job, 0)));
	reading.counted =
		reading.has_counts && fabs(sum.bystanding - reading.bystanders) < 2 * NEGLIGIBLE;
	double share = rounds_scan(analysis->job, analysis->selection, analysis->stop_ns,
				   read_round, &reading);

	diagnosis->coverage.samples = MIN(diagnosis->coverage.samples, share);
	if (share < 1) /* a part of the samples cannot be held against the whole account */
		g_array_set_size(company->works, 0);
	measure(&reading, &sum);
	return company;
}

void company_destroy(struct company *company)
{
	g_array_unref(company->works);
	g_array_unref(company->waits);
	g_free(company);
}
