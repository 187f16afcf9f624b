/* One piece of a pipeline's work, such as a microbatch's forward pass on a stage. */
#pragma once

#include <stdint.h>

/* Thousands of steps, and read in about a second. */
#define MAX_FRAGMENT_ROWS 1000000

#define NO_FRAGMENT (-1)
#define FORWARD_NAME "fwd"
#define BACKWARD_NAME "bwd"

struct fragment {
	const char *name;
	const char *label; /* name:stage:microbatch */
	int32_t stage;
	int32_t microbatch; /* negative if it belongs to none */

	/* Indexes, from 0. A kind is a name on a stage. */
	int lane, kind, batch;

	int dependency; /* the fragment of its microbatch that was seen before it, or NO_FRAGMENT */
};

/* The caller frees it. */
char *fragment_label(const char *name, int32_t stage, int32_t microbatch);
