/* The perf events on the target's threads, and each CPU's two rings. */
#pragma once

#include "sources/perf/plan.h"
#include "sources/perf_ring.h"
#include "sources/source.h"

struct cpu_rings {
	int cpu;
	struct perf_ring samples;
	struct perf_ring others; /* context switches, and the side band */
};

struct perf_events {
	struct perf_plan plan;
	GArray *rings;	/* of struct cpu_rings */
	GArray *fds;	/* of the events that have no ring of their own */
	GArray *clocks; /* of int: with rings on only some CPUs, the threads' time on all */
	GArray *tids;	/* of uint32_t: the threads that were there at the start */
};

/* Whether the kernel lets us sample a process of our own. */
bool perf_events_check(GError **error);

/* Opens them on all threads of the target, disabled. */
bool perf_events_open(struct perf_events *events, const struct capture_options *options,
		      GError **error);
void perf_events_close(struct perf_events *events);
void perf_events_enable(const struct perf_events *events, bool enabled);

/* Of all the target's threads so far; 0 where every CPU has rings. */
int64_t perf_events_running_ns(const struct perf_events *events);

/* From the words of a sample, which are in the kernel's order. */
void perf_registers_read(const uint64_t *words, __u64 registers[REGISTER_COUNT]);
