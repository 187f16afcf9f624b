/*
 * Runs the kernel's side of a profile. A thread of its own deals the timers and drains the rings
 * into a queue, so that nothing slow further on, such as reading a debug file, can hold them up.
 */
#pragma once

#include "sources/batch.h"
#include "sources/bpf/programs.h"

struct capture_options {
	struct target *target;
	int frequency_hz;
	bool shuffle;
	uint32_t seed;
	int64_t window_ns;
	int64_t duration_ns; /* or 0 */
	int stop_fd;	     /* the run ends when this becomes readable; or -1 */
	uint32_t stack_limit_bytes;
	bool wall;
	bool only_stacks; /* then all time off the CPU counts as blocked */
	bool probes;
	bool unsafe_kernel;
	bool verbose;
};

struct capture;

/* Does all that can fail. The target's time counts from here, and sampling from capture_start(). */
struct capture *capture_create(const struct capture_options *options, GError **error);
void capture_destroy(struct capture *capture);

struct programs *capture_programs(struct capture *capture);

/* Returns once every CPU is being sampled. */
void capture_start(struct capture *capture);

/* Ends the run early. The batches go on to the last. */
void capture_stop(struct capture *capture);

/* Waits for the next batch, which the caller destroys. They come until one says it is the last. */
struct batch *capture_next(struct capture *capture);
