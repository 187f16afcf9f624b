/* Turns a sample's registers and stack bytes into named frames. Used by one thread at a time. */
#pragma once

#include "base/frame.h"
#include "process/processes.h"
#include "runtimes/python/codes.h"

struct stacks_options {
	bool lines; /* keep the lines of one function apart */

	/* Names a kernel address into `name`, or returns false if the kernel hides its symbols. */
	bool (*name_kernel_address)(void *context, uint64_t address, char *name, size_t name_bytes);
	void *context;

	struct python_codes *python; /* or NULL */
};

struct stack {
	struct frame **frames; /* root first: user frames, then kernel frames */
	size_t count;
	bool whole; /* it reached its root */
};

struct stacks;

/* `processes` must outlive the result. */
struct stacks *stacks_create(struct processes *processes, const struct stacks_options *options);
void stacks_destroy(struct stacks *stacks);

/* The result holds until the next call on `stacks` or on its processes. */
struct stack stacks_resolve(struct stacks *stacks, const struct sample_record *sample);

/* The name of the function that holds `address`, valid for as long; never NULL. */
const char *stacks_function_at(struct stacks *stacks, uint32_t pid, int64_t time_ns,
			       uint64_t address);

/* True only if an instruction of one of the image's files is proven to begin there now. */
bool stacks_has_instruction_at(struct stacks *stacks, struct image *image, uint64_t address);
