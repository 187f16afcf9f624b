/*
 * Each CPU has an account: the time up to which its probes' hits are paid for. Each hit moves that
 * on, and once it passes the present, the probes of the group that overspent must go.
 */
#pragma once

#include "maps.h"

/* A thread is light while its own hits take under 0.5% of its time, bar a brief flurry. */
#define LIGHT_TIME_FACTOR 200
#define LIGHT_FLURRY_NS 100000000ULL

/* For so long, a debt is taken to be that of the heavy threads. They are paused for less. */
#define HEAVY_MEMORY_NS (2 * PROBE_SAVINGS_NS)

/* A run of our program that takes longer than so many traps was interrupted. */
#define MAX_PROGRAM_TRAPS 3ULL

static __always_inline __u64 pay(__u64 *paid_until_ns, __u64 from_ns, __u64 cost_ns)
{
	return *paid_until_ns = (*paid_until_ns > from_ns ? *paid_until_ns : from_ns) + cost_ns;
}

/* So one process's burst does not cost another its steps, though they share a CPU. */
static __always_inline bool is_bystander(struct thread *thread, __u64 now_ns, __u64 hit_ns)
{
	__s64 since_heavy_ns = (__s64)(now_ns - controls.probes.heavy_hit_ns);

	if (pay(&thread->probes_paid_until_ns, now_ns, hit_ns * LIGHT_TIME_FACTOR) <=
	    now_ns + LIGHT_FLURRY_NS)
		return since_heavy_ns < (__s64)HEAVY_MEMORY_NS;
	thread->probes_paid_until_ns = now_ns + LIGHT_FLURRY_NS;
	if (since_heavy_ns > (__s64)LIGHT_FLURRY_NS) /* all CPUs share it, so not at every hit */
		controls.probes.heavy_hit_ns = now_ns;
	return false;
}

/* Sending a mark takes several times as long where the ring was last read by a distant core. */
static __always_inline void time_hit(struct thread *thread, __u64 since_ns)
{
	__u64 took_ns = bpf_ktime_get_ns() - since_ns;

	thread->last_hit_ns = LESSER(took_ns, MAX_PROGRAM_TRAPS * controls.probes.emulated_hit_ns);
}

/* Charges a hit, and our part of the last. True if it is the one that has paused the group. */
static __always_inline bool charge_hit(struct thread *thread, struct probe_group *group,
				       bool is_stepped, __u64 now_ns)
{
	__u64 hit_ns = thread->last_hit_ns + (is_stepped ? controls.probes.stepped_hit_ns
							 : controls.probes.emulated_hit_ns);
	__u64 clock_ns = now_ns - controls.probes.clock_lag_ns;
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return false;
	__u64 paid_until_ns =
		pay(&cpu->probes_paid_until_ns, clock_ns - LESSER(clock_ns, PROBE_SAVINGS_NS),
		    hit_ns * PROBE_TIME_FACTOR);

	if (is_bystander(thread, now_ns, hit_ns) || group->paused_ns ||
	    paid_until_ns <= clock_ns + group->credit_ns)
		return false;
	group->paused_cpu = bpf_get_smp_processor_id();
	group->paused_ns = now_ns;
	return true;
}
