#include "sources/bpf/off_cpu.h"

/* Samples carry their weight, so rarer visits make a profile coarser, but not wrong. */
#define MIN_WALL_GAP_NS (5 * NS_PER_MS)
#define WORKER_GAP_NS (25 * NS_PER_MS)

/* A visit looks at every task. On a machine with very many, it may take this share of a core. */
#define BUDGET_SHARE 0.02

/* Without --wall we visit only for a while after workers were blocked for this share of time. */
#define BLOCKED_SHARE 0.02
#define CHECK_GAP_NS (50 * NS_PER_MS)
#define LINGER_NS (5 * NS_PER_S)

struct off_cpu off_cpu_begin(struct programs *programs, bool wall, int64_t round_ns)
{
	return (struct off_cpu){ .programs = programs,
				 .gap_ns = wall ? MAX(round_ns, MIN_WALL_GAP_NS) : WORKER_GAP_NS,
				 .wall = wall,
				 .checked_ns = now_ns() };
}

static bool workers_block(struct off_cpu *off_cpu, int64_t time_ns)
{
	uint64_t blocked_ns = 0;

	if (time_ns - off_cpu->checked_ns >= CHECK_GAP_NS) {
		for (int cpu = 0; cpu < off_cpu->programs->possible_cpus; cpu++)
			blocked_ns += off_cpu->programs->cpus[cpu].workers_blocked_ns;
		if (ratio((double)(blocked_ns - off_cpu->workers_blocked_ns),
			  (double)(time_ns - off_cpu->checked_ns)) >= BLOCKED_SHARE)
			off_cpu->wanted_until_ns = time_ns + LINGER_NS;
		off_cpu->workers_blocked_ns = blocked_ns;
		off_cpu->checked_ns = time_ns;
	}
	return time_ns < off_cpu->wanted_until_ns;
}

int64_t off_cpu_run(struct off_cpu *off_cpu)
{
	int64_t start_ns = now_ns();

	if (!off_cpu->wall && !workers_block(off_cpu, start_ns))
		return INT64_MAX;
	if (start_ns >= off_cpu->next_ns) {
		programs_sample_off_cpu(off_cpu->programs);
		double gap_ns =
			MAX((double)off_cpu->gap_ns, (double)(now_ns() - start_ns) / BUDGET_SHARE);

		/* At random, so that we cannot fall into step with the target. */
		off_cpu->next_ns = start_ns + (int64_t)(gap_ns * g_random_double_range(0.5, 1.5));
	}
	return off_cpu->next_ns;
}
