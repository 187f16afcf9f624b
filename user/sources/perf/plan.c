#include "sources/perf/plan.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sources/kernel.h"

/* A sample takes the room of a whole stack, whatever it copies, and a ring must hold a few. */
#define MAX_RING_BYTES (1024 * KIB)
#define GOOD_RING_BYTES (128 * KIB)
#define MIN_RING_BYTES (16 * KIB)
#define SAMPLES_IN_RING 4
#define SWITCH_RING_DIVISOR 2

/* The kernel's limit on a record, less the rest of a sample. */
#define MAX_STACK_BYTES (63 * KIB)

#define MAX_CPUS 8192

/* How many recorders may share this user's allowance on this host, as the launcher tells it. */
static uint64_t recorders_here(void)
{
	static const char *const names[] = { "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
					     "LOCAL_WORLD_SIZE", "SLURM_STEP_TASKS_PER_NODE" };
	uint64_t most = 1;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		most = MAX(most, g_ascii_strtoull(g_getenv(names[i]) ?: "", NULL, 10));
	return most;
}

/*
 * The kernel first takes from an allowance that all of a user's processes share, and then from each
 * one's own limit. Whoever comes last may find nothing left of the first.
 */
static size_t lockable_bytes(size_t online_cpus)
{
	size_t shared = kernel_perf_setting("mlock_kb") * KIB * online_cpus / recorders_here();
	struct rlimit own;

	getrlimit(RLIMIT_MEMLOCK, &own);
	own.rlim_cur = own.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &own);
	return MAX(shared, own.rlim_cur);
}

static void keep_bound_cpus(GArray *cpus, const GArray *pids)
{
	cpu_set_t bound[MAX_CPUS / CPU_SETSIZE] = { 0 }, own[G_N_ELEMENTS(bound)];

	array_each(uint32_t, pid, pids)
		if (sched_getaffinity((pid_t)*pid, sizeof(own), own) == 0)
			CPU_OR_S(sizeof(own), bound, bound, own);
	for (guint i = cpus->len; CPU_COUNT_S(sizeof(bound), bound) && i--;)
		if (!CPU_ISSET_S(g_array_index(cpus, int, i), sizeof(bound), bound))
			g_array_remove_index(cpus, i);
}

static size_t ring_within(size_t bytes, size_t cpus)
{
	size_t ring = MAX_RING_BYTES;

	while (ring > MIN_RING_BYTES &&
	       (ring + ring / SWITCH_RING_DIVISOR + 2UL * getpagesize()) * cpus > bytes)
		ring /= 2;
	return ring;
}

bool plan_rings(struct perf_plan *plan, const GArray *pids, uint32_t stack_limit_bytes,
		int halvings)
{
	GArray *cpus = kernel_online_cpus();
	size_t online = cpus->len, bytes = lockable_bytes(online);

	if (ring_within(bytes, online) >> halvings < GOOD_RING_BYTES)
		keep_bound_cpus(cpus, pids);
	size_t ring = ring_within(bytes, cpus->len) >> halvings;

	*plan = (struct perf_plan){
		.cpus = cpus,
		.all_cpus = cpus->len == online,
		.sample_bytes = ring,
		.switch_bytes = MAX(ring / SWITCH_RING_DIVISOR, (size_t)getpagesize()),
		.stack_bytes =
			MIN(MIN(stack_limit_bytes, MAX_STACK_BYTES), ring / SAMPLES_IN_RING - KIB) &
			~7U,
	};
	return ring >= MAX(MIN_RING_BYTES, (size_t)getpagesize());
}
