#include "sources/bpf/pace.h"

/* Samples carry their weight, so rarer visits make a profile coarser, but not wrong. */
#define MIN_WALL_GAP_NS (5 * NS_PER_MS)
#define MIN_GAP_NS (20 * NS_PER_MS)

/* Shares of a core. The first is for --wall, and for workers that block in the midst of a step. */
#define FULL_BUDGET_SHARE 0.02
#define BUDGET_SHARE_PER_CPU 0.001

#define SAVINGS_NS (6 * NS_PER_MS)

/* A job that uses less of a core than this has few other samples, and leaves us the room. */
#define SLEEPY_SHARE 0.5
#define SLEEPY_SAVINGS_NS (200 * NS_PER_MS)

/* To unwind and store one sample. */
#define RECORDING_COST_NS (5 * NS_PER_US)

/* Blocking for less of the time than this is not worth a visit. */
#define BLOCKED_SHARE 0.02
#define CHECK_GAP_NS (20 * NS_PER_MS)
#define WORKERS_LINGER_NS (5 * NS_PER_S)
#define THREADS_LINGER_NS (200 * NS_PER_MS)

/* While no new sleep begins, the visits grow rarer: this many to the age of the newest. */
#define VISITS_PER_SLEEP 8

struct pacer pacer_begin(const struct programs *programs, bool wall, int64_t round_ns)
{
	return (struct pacer){
		.programs = programs, .wall = wall, .round_ns = round_ns, .checked_ns = now_ns()
	};
}

static double share_since(uint64_t *last_ns, uint64_t total_ns, int64_t span_ns)
{
	double share = ratio((double)(total_ns - *last_ns), (double)span_ns);

	*last_ns = total_ns;
	return share;
}

/* Returns how many cores the target has used so far, on average. */
static double read_counters(struct pacer *pacer, int64_t time_ns)
{
	const struct programs *programs = pacer->programs;
	int64_t span_ns = time_ns - pacer->checked_ns;
	int64_t threads_at_rest = programs_threads_at_rest(programs);
	uint64_t running_ns = 0, blocked_ns = 0, workers_blocked_ns = 0;

	for (int cpu = 0; cpu < programs->possible_cpus; cpu++) {
		running_ns += programs->cpus[cpu].part_ns[PART_RUNNING];
		blocked_ns += programs->cpus[cpu].part_ns[PART_BLOCKED];
		workers_blocked_ns += programs->cpus[cpu].workers_blocked_ns;
	}
	if (share_since(&pacer->workers_blocked_ns, workers_blocked_ns, span_ns) >= BLOCKED_SHARE)
		pacer->workers_blocked_at_ns = time_ns;
	/* A sleep counts as blocked time only once it is over. */
	if (share_since(&pacer->blocked_ns, blocked_ns, span_ns) >= BLOCKED_SHARE ||
	    threads_at_rest > pacer->threads_at_rest)
		pacer->threads_blocked_at_ns = time_ns;
	pacer->threads_at_rest = threads_at_rest;
	pacer->checked_ns = time_ns;
	return ratio((double)running_ns, (double)(time_ns - (int64_t)programs->controls->start_ns));
}

static bool is_within(int64_t time_ns, int64_t then_ns, int64_t span_ns)
{
	return then_ns && time_ns - then_ns < span_ns;
}

static int64_t usual_gap_ns(const struct pacer *pacer, int64_t time_ns)
{
	int64_t latest_ns = (int64_t)pacer->programs->controls->latest_sleep_ns;

	if (is_within(time_ns, pacer->threads_blocked_at_ns, THREADS_LINGER_NS))
		return MIN_GAP_NS;
	return latest_ns ? MAX((time_ns - latest_ns) / VISITS_PER_SLEEP, MIN_GAP_NS) : 0;
}

static struct pace choose_pace(const struct pacer *pacer, int64_t time_ns, double cores)
{
	if (pacer->wall)
		return (struct pace){ .gap_ns = MAX(pacer->round_ns, MIN_WALL_GAP_NS),
				      .budget_share = FULL_BUDGET_SHARE };
	struct pace pace = {
		.gap_ns = usual_gap_ns(pacer, time_ns),
		.budget_share = MIN(BUDGET_SHARE_PER_CPU * MAX(pacer->programs->possible_cpus, 2),
				    FULL_BUDGET_SHARE),
		.savings_ns = cores < SLEEPY_SHARE ? SLEEPY_SAVINGS_NS : SAVINGS_NS,
	};

	if (is_within(time_ns, pacer->workers_blocked_at_ns, WORKERS_LINGER_NS)) {
		pace.gap_ns = MIN_GAP_NS;
		pace.budget_share = FULL_BUDGET_SHARE;
	}
	return pace;
}

bool pacer_check(struct pacer *pacer, int64_t time_ns, struct pace *pace, int64_t *recording_ns)
{
	uint64_t samples = pacer->programs->controls->sleep_samples;

	if (!pacer->wall && time_ns - pacer->checked_ns < CHECK_GAP_NS)
		return false;
	*pace = choose_pace(pacer, time_ns, read_counters(pacer, time_ns));
	*recording_ns = (int64_t)(samples - pacer->sleep_samples) * RECORDING_COST_NS;
	pacer->sleep_samples = samples;
	return true;
}

void pace_charge(const struct pace *pace, struct last_visit *last, int64_t start_ns,
		 int64_t cost_ns)
{
	int64_t earned_ns = (int64_t)((double)(start_ns - last->start_ns) * pace->budget_share);

	*last = (struct last_visit){
		.start_ns = start_ns,
		.debt_ns = CLAMP(last->debt_ns - earned_ns, 0, pace->savings_ns) + cost_ns,
		.cost_ns = cost_ns,
		/* At random, so that we cannot fall into step with the target. */
		.stretch = g_random_double_range(0.5, 1.5),
	};
}

int64_t pace_next_ns(const struct pace *pace, const struct last_visit *last)
{
	int64_t owed_ns = MIN(last->debt_ns - pace->savings_ns, last->cost_ns);
	double gap_ns = MAX((double)pace->gap_ns, ratio((double)owed_ns, pace->budget_share));

	return last->start_ns + (int64_t)(gap_ns * last->stretch);
}
