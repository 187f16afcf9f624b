/* Turns a sample's registers and stack bytes into named frames. Used by one thread at a time. */
#pragma once

#include "runtimes/runtimes.h"
#include "stacks/kernel_names.h"
#include "stacks/site_code.h"

struct stacks_options {
	bool lines; /* keep the lines of one function apart */
	struct kernel_namer kernel;
	const struct runtimes *runtimes; /* or NULL */
};

struct stack {
	struct frame **frames; /* root first: user frames, then kernel frames */
	size_t count;
	bool whole; /* it reached its root */
};

struct stacks;

/* `processes` and the runtimes must outlive the result. */
struct stacks *stacks_create(struct processes *processes, const struct stacks_options *options);
void stacks_destroy(struct stacks *stacks);

/* The result holds until the next call on `stacks` or on its processes. */
struct stack stacks_resolve(struct stacks *stacks, const struct sample_record *sample);

/*
 * Has that many threads do most of the work for these samples, which must be the next to be
 * resolved, in this order; any may be left out. Until then the processes must be told no news.
 * Returns how many it could walk. Each call forgets the samples of the one before.
 */
size_t stacks_walk_ahead(struct stacks *stacks, const struct sample_record *const *samples,
			 size_t count, int threads);

/*
 * The instructions at the innermost place where a frame is in the last result. All zeros if that is
 * in no file, or far from the leaf.
 */
struct site_code stacks_code_in(const struct stacks *stacks, const struct frame *frame);

/* The function that holds `address`, valid for as long; never NULL. */
const struct frame *stacks_function_at(struct stacks *stacks, uint32_t pid, int64_t time_ns,
				       uint64_t address);
