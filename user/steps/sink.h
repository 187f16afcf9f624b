/* What the code that turns tallies and marks into rows needs from its caller. */
#pragma once

#include "recording/writer.h"
#include "stacks/stacks.h"

struct sink {
	struct writer *writer; /* may change from one call to the next */
	struct stacks *stacks;
	int64_t steps_left_out;
	int64_t fragment_marks_skipped;
	int64_t readings_skipped;
};

/* The id of the holder's row, or 0 if there is no holder. */
uint32_t sink_holder(struct sink *sink, const struct holder *holder);

/* Likewise for an interrupt as BPF numbers it. */
uint32_t sink_interrupt(struct sink *sink, uint32_t interrupt);
