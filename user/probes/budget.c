#include "probes/budget.h"

#include <sched.h>

#include "probes/hit_cost.h"

/* Until a job has sent enough marks for their true cost to matter. */
#define ASSUMED_EMULATED_NS 1500
#define ASSUMED_STEPPED_NS 6000
#define MARKS_BEFORE_MEASURING 512

/* What a real trap adds to a measured one: two look-ups, and colder caches. BPF times the rest. */
#define COLD_TRAP_NS 150

/*
 * What we spend on marks, and on sampling and on moving probes, which go on in a pause too. Any
 * more went to something that happens once, such as reading a large file's symbols.
 */
#define MAX_OWN_NS_FOR_MARK 3000
#define MAX_OWN_STEADY_SHARE 0.015
#define MAX_OWN_SPURT_NS (10 * NS_PER_MS)

/* Putting probes in costs too, so a burst should be worth it. */
#define BURST_SAVINGS_NS (500 * NS_PER_MS)

static int64_t clock_ns(const struct probe_budget *budget)
{
	return now_ns() - (int64_t)budget->program->controls->clock_lag_ns;
}

void probe_budget_forgive(struct probe_budget *budget)
{
	for (int cpu = 0; cpu < budget->program->possible_cpus; cpu++)
		budget->program->cpus[cpu].probes_paid_until_ns = clock_ns(budget);
}

void probe_budget_init(struct probe_budget *budget, const struct probe_program *program)
{
	*budget = (struct probe_budget){ .program = program,
					 .own_links = { -1, -1 },
					 .charged_ns = now_ns(),
					 .own_cpu_ns = own_cpu_ns(),
					 .busy_ns = g_new0(int64_t, program->possible_cpus) };
	program->controls->emulated_hit_ns = ASSUMED_EMULATED_NS;
	program->controls->stepped_hit_ns = ASSUMED_STEPPED_NS;
	probe_budget_forgive(budget);
}

void probe_budget_clear(struct probe_budget *budget, struct links *links)
{
	for (size_t i = 0; i < G_N_ELEMENTS(budget->own_links); i++)
		if (budget->own_links[i] >= 0)
			links_close_fd(links, budget->own_links[i]);
	g_free(budget->busy_ns);
}

static void measure(struct probe_budget *budget)
{
	int64_t emulated_ns =
		measure_hit_ns(budget->program, PROBE_EMULATED, &budget->own_links[0]);
	int64_t stepped_ns = measure_hit_ns(budget->program, PROBE_STEPPED, &budget->own_links[1]);

	budget->measured = true;
	if (!emulated_ns || !stepped_ns)
		return;
	budget->program->controls->emulated_hit_ns = emulated_ns + COLD_TRAP_NS;
	budget->program->controls->stepped_hit_ns = stepped_ns + COLD_TRAP_NS;
}

/* How much of the time since the last call the target wanted the CPU that we are on. */
static double contended_share(struct probe_budget *budget, int64_t passed_ns)
{
	int own_cpu = sched_getcpu();
	double share = 0;

	for (int cpu = 0; cpu < budget->program->possible_cpus; cpu++) {
		const __u64 *part_ns = budget->program->cpus[cpu].part_ns;
		int64_t busy_ns = (int64_t)(part_ns[PART_RUNNING] + part_ns[PART_PREEMPTED] +
					    part_ns[PART_INTERRUPTS] + part_ns[PART_STEAL]);

		if (cpu == own_cpu)
			share = ratio((double)(busy_ns - budget->busy_ns[cpu]), (double)passed_ns);
		budget->busy_ns[cpu] = busy_ns;
	}
	return MIN(share, 1);
}

/* While we keep one worker from its CPU the whole team waits, so all CPUs pay. */
void probe_budget_update(struct probe_budget *budget)
{
	int64_t time_ns = now_ns(), cpu_ns = own_cpu_ns();
	int64_t passed_ns = time_ns - budget->charged_ns;
	/* Before its marks matter a job is mostly starting, and we with it. */
	int64_t steady_ns =
		budget->measured ? (int64_t)(MAX_OWN_STEADY_SHARE * (double)passed_ns) : 0;
	int64_t chargeable_ns =
		budget->chargeable_ns + budget->marks * MAX_OWN_NS_FOR_MARK + steady_ns;
	int64_t spent_ns = MIN(cpu_ns - budget->own_cpu_ns, chargeable_ns);
	double share = contended_share(budget, passed_ns);

	budget->chargeable_ns = MIN(chargeable_ns - spent_ns, MAX_OWN_SPURT_NS);
	budget->program->controls->clock_lag_ns +=
		(uint64_t)(share * (double)spent_ns) * PROBE_TIME_FACTOR;
	budget->charged_ns = time_ns;
	budget->own_cpu_ns = cpu_ns;
	budget->all_marks += budget->marks;
	budget->marks = 0;
	if (!budget->measured && budget->all_marks >= MARKS_BEFORE_MEASURING)
		measure(budget);
}

bool probe_budget_affords(const struct probe_budget *budget, const struct probe_group *group)
{
	const struct cpu_state *cpu = &budget->program->cpus[group->paused_cpu];

	return (int64_t)cpu->probes_paid_until_ns + BURST_SAVINGS_NS <= clock_ns(budget);
}
