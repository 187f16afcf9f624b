/*
 * Samples the threads that are off the CPU, in visits to all of them. A visit reads their memory,
 * and so waits for as long as a page fault of theirs does. Therefore the visits have a thread and
 * a ring of their own, and nobody waits for them without a limit.
 */
#pragma once

#include "sources/bpf/pace.h"
#include "sources/source.h"

struct off_cpu {
	struct programs *programs;
	struct visitor *visitor; /* from the first need on */
	struct pacer pacer;
	int64_t give_up_ns; /* on the last visit */
	bool wanted;	    /* false if only stacks on the CPU are */
};

struct off_cpu off_cpu_begin(struct programs *programs, const struct capture_options *options);

/* Decides whether visits are needed now. Call it at each drain; it never blocks. */
void off_cpu_run(struct off_cpu *off_cpu);

/*
 * With --wall, a last visit comes first. False while that goes on: drain the rings, and call again.
 * One that hangs is left behind, with a warning.
 */
bool off_cpu_end(struct off_cpu *off_cpu);
