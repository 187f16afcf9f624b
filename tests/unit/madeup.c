#include "madeup.h"

#include <math.h>

#include "madeup_bursts.h"

#define ROTATING_EXCESS 0.5

/* At this strength a plain t-test over ten blocks of 400 steps names someone in 3-6.5% of healthy
 * jobs of 2 to 8 workers. */
#define DRIFT_DEVIATION 0.043
#define DRIFT_MEMORY 0.98 /* from step to step, so it fades over some 50 steps */
#define LINGERING_MEMORY 0.995

#define ROUNDS_BETWEEN_MOVES 5
#define IDLE_WORK_NS (2 * NS_PER_US)

const char *const madeup_site_names[MADEUP_MAX_SITES] = { "solve", "assemble", "advect", "output" };

struct play {
	struct madeup options;
	GRand *random;
	double *drifts;	    /* by worker */
	int *cpus;	    /* likewise */
	int64_t *clocks_ns; /* by team */
	struct madeup_step step;
	struct burst_source *bursts;
};

struct madeup madeup_with_defaults(const struct madeup *options)
{
	struct madeup full = *options;

	full.workers = full.workers ?: 4;
	full.steps = full.steps ?: 400;
	full.step_ns = full.step_ns ?: 10 * NS_PER_MS;
	full.sites = full.sites ?: 1;
	full.teams = full.teams ?: 1;
	full.hosts = full.hosts ?: 1;
	full.jitter = full.jitter > 0 ? full.jitter : 0.05;
	full.frequency_hz = full.frequency_hz ?: 99;
	full.bursts.mean_ns = full.bursts.mean_ns ?: 5 * NS_PER_MS;
	g_assert(full.sites <= MADEUP_MAX_SITES && full.host < full.hosts);
	g_assert(full.workers % full.teams == 0 && full.workers % full.hosts == 0);
	return full;
}

static double draw_normal(GRand *random)
{
	double radius = sqrt(-2 * log(1 - g_rand_double(random)));

	return radius * cos(2 * M_PI * g_rand_double(random));
}

/* Its variance is 1 too. */
static double draw_heavy(GRand *random)
{
	double squares = 0;

	for (int i = 0; i < 3; i++)
		squares += pow(draw_normal(random), 2);
	return draw_normal(random) / sqrt(squares);
}

static int host_of(const struct play *play, int worker)
{
	return worker / (play->options.workers / play->options.hosts);
}

static void move_workers(struct play *play, int first, int end)
{
	int per_host = play->options.workers / play->options.hosts;

	for (int worker = first; worker < end; worker++) {
		int lowest = MAX(first, host_of(play, worker) * per_host);
		int other = g_rand_int_range(play->random, lowest, worker + 1);
		int cpu = play->cpus[worker];

		play->cpus[worker] = play->cpus[other];
		play->cpus[other] = cpu;
	}
}

static int64_t draw_work_ns(struct play *play, int worker, bool its_turn)
{
	const struct madeup *options = &play->options;
	double work =
		1 + options->jitter * (options->noise == NOISE_HEAVY ? draw_heavy
								     : draw_normal)(play->random);
	double memory = options->noise == NOISE_LINGERING ? LINGERING_MEMORY : DRIFT_MEMORY;

	if (options->noise == NOISE_ROTATING && its_turn)
		work += ROTATING_EXCESS;
	if (options->noise >= NOISE_DRIFTING) {
		play->drifts[worker] = memory * play->drifts[worker] +
				       sqrt(1 - memory * memory) * draw_normal(play->random);
		work += DRIFT_DEVIATION * play->drifts[worker];
	}
	return MAX((int64_t)(work * (double)options->step_ns), IDLE_WORK_NS);
}

static int64_t draw_idle_ns(struct play *play)
{
	if (!play->options.idle_ns)
		return IDLE_WORK_NS;
	return (int64_t)(-(double)play->options.idle_ns * log(1 - g_rand_double(play->random)));
}

static bool strikes(const struct play *play, const struct fault *fault, int round, int worker,
		    bool its_turn)
{
	if (fault->size <= 0 || (fault->every && (round + 1) % fault->every) ||
	    (fault->site && !g_str_equal(fault->site, madeup_site_names[play->step.row.site])))
		return false;
	switch (fault->on) {
	case FAULT_ON_WORKER:
		return worker == fault->who;
	case FAULT_ON_CPU:
		return play->cpus[worker] == fault->who;
	case FAULT_ON_HOST:
		return host_of(play, worker) == fault->who;
	case FAULT_ON_ANYONE:
		return its_turn;
	default:
		return true;
	}
}

static void make_share(struct play *play, int round, int place, bool its_turn)
{
	const struct madeup *options = &play->options;
	struct madeup_step *step = &play->step;
	struct share_row *share = &step->shares[place];
	int worker = step->team * step->count + place;
	int64_t start_ns = step->row.start_ns + step->row.serial_ns;
	bool idle = options->serial_section && place && (int)step->row.site == options->sites - 1;

	*share = (struct share_row){ .thread = worker + 1, .cpu = play->cpus[worker] };
	share->part_ns[PART_RUNNING] =
		idle ? draw_idle_ns(play) : draw_work_ns(play, worker, its_turn);
	int64_t instructions = share->part_ns[PART_RUNNING];

	step->strikes[place] = NULL;
	for (int i = 0; i < MADEUP_FAULTS && !idle; i++) {
		const struct fault *fault = &options->faults[i];

		if (!strikes(play, fault, round, worker, its_turn))
			continue;
		share->part_ns[fault->part] += (int64_t)(fault->size * (double)options->step_ns);
		step->strikes[place] = fault;
		instructions =
			fault->on == FAULT_ON_CPU ? instructions : share->part_ns[PART_RUNNING];
	}
	/* Half of the running is counted, as if context switches had spoilt the rest. */
	if (options->counted)
		share->counted =
			(struct counted_work){ .counted_ns = share->part_ns[PART_RUNNING] / 2,
					       .instructions = instructions,
					       .cycles = share->part_ns[PART_RUNNING] };
	burst_source_delay(play->bursts, start_ns, share);
	share->arrive_ns = start_ns + sum_of_parts(share->part_ns);
	step->row.end_ns = MAX(step->row.end_ns, share->arrive_ns);
}

static int64_t serial_work_ns(struct play *play)
{
	int first = play->step.team * play->step.count;
	struct share_row master = { .cpu = play->cpus[first] };

	master.part_ns[PART_RUNNING] = play->options.serial_ns;
	if (play->options.serial_ns)
		burst_source_delay(play->bursts, play->step.row.start_ns, &master);
	return sum_of_parts(master.part_ns);
}

static void make_step(struct play *play, int number)
{
	const struct madeup *options = &play->options;
	struct madeup_step *step = &play->step;
	int round = number / options->teams / options->sites;
	int turn = g_rand_int_range(play->random, 0, step->count);

	step->team = number % options->teams;
	step->row = (struct step_row){ .number = number,
				       .site = number / options->teams % options->sites,
				       .start_ns = play->clocks_ns[step->team] };
	if (options->roaming && step->row.site == 0 && round % ROUNDS_BETWEEN_MOVES == 0)
		move_workers(play, step->team * step->count, (step->team + 1) * step->count);
	step->row.serial_ns = serial_work_ns(play);
	for (int place = 0; place < step->count; place++)
		make_share(play, round, place, place == turn);
	for (int place = 0; place < step->count; place++)
		step->shares[place].wait_ns = step->row.end_ns - step->shares[place].arrive_ns;
	play->clocks_ns[step->team] = step->row.end_ns;
}

void madeup_play(const struct madeup *options, visit_madeup_step *visit, void *context)
{
	struct madeup full = madeup_with_defaults(options);
	g_autoptr(GRand) random = g_rand_new_with_seed(full.seed);
	g_autofree double *drifts = g_new0(double, full.workers);
	g_autofree int *cpus = g_new0(int, full.workers);
	g_autofree int64_t *clocks_ns = g_new0(int64_t, full.teams);
	g_autofree struct share_row *shares = g_new0(struct share_row, full.workers);
	g_autofree const struct fault **struck = g_new0(const struct fault *, full.workers);
	struct play play = {
		.options = full,
		.random = random,
		.drifts = drifts,
		.cpus = cpus,
		.clocks_ns = clocks_ns,
		.step = { .count = full.workers / full.teams, .shares = shares, .strikes = struck },
		.bursts = burst_source_create(&full),
	};

	for (int worker = 0; worker < full.workers; worker++) {
		cpus[worker] = worker;
		drifts[worker] = draw_normal(random);
	}
	for (int number = 0; number < full.steps; number++) {
		make_step(&play, number);
		visit(context, &play.step);
	}
	burst_source_destroy(play.bursts);
}
