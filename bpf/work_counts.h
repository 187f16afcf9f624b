/*
 * The hardware counters belong to the CPUs, and a context switch should not pay for reading them.
 * So a worker reads them at its marks and samples, and counts the spans in which it kept its CPU.
 */
#pragma once

#include "maps.h"

/* Their time stands still while they have to leave their registers to other counters. */
static __always_inline bool read_work_counters(struct work_counts *reading)
{
	__u32 first = bpf_get_smp_processor_id() * WORK_COUNTERS;
	bool whole = true;

#pragma unroll
	for (int i = 0; i < WORK_COUNTERS; i++) {
		struct bpf_perf_event_value value = { 0 };

		whole &= !bpf_perf_event_read_value(&work_counters, first + i, &value,
						    sizeof(value));
		reading->counts[i] = value.counter;
		reading->counted_ns = value.running;
	}
	return whole;
}

static __always_inline void count_work(struct thread *thread)
{
	__u32 switches = *(volatile __u32 *)&thread->switches;
	struct work_counts now, *last = &thread->last_reading;

	if (!settings.counts_work || !read_work_counters(&now))
		return;
	barrier();
	/* A sample may have come in between, and left a later reading. */
	if (thread->switches == thread->switches_at_reading && now.counted_ns > last->counted_ns) {
		thread->work.counted_ns += now.counted_ns - last->counted_ns;
#pragma unroll
		for (int i = 0; i < WORK_COUNTERS; i++)
			thread->work.counts[i] += now.counts[i] - last->counts[i];
	}
	*last = now;
	thread->switches_at_reading = switches;
}
