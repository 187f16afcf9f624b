/* Decides when to sample the threads that are off the CPU. */
#pragma once

#include "sources/bpf/programs.h"

struct off_cpu {
	struct programs *programs;
	bool wall;
	int64_t gap_ns;
	int64_t next_ns;
	int64_t wanted_until_ns;
	int64_t checked_ns;
	uint64_t workers_blocked_ns;
};

struct off_cpu off_cpu_begin(struct programs *programs, bool wall, int64_t round_ns);

/* Samples if it is time to, and returns when to call again at the latest. */
int64_t off_cpu_run(struct off_cpu *off_cpu);
