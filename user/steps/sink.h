/* What the code that turns times and marks into rows needs from its caller. */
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

/* The id of the task's row, or 0 if there is no task. */
uint32_t sink_other_task(struct sink *sink, const struct other_task *task);

/* Likewise for an interrupt as BPF numbers it. */
uint32_t sink_interrupt(struct sink *sink, uint32_t interrupt);
