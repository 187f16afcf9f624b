/* Spreads a thread's times over windows of time. */
#pragma once

#include "steps/sink.h"

/* How much of one thread's time has been written. Zero at first. */
struct times_written {
	int64_t written_ns[PART_COUNT];
	int64_t until_ns;
	struct input_totals input;
};

/* Takes one thread's times, oldest first. A window in which it was only blocked gets no row. */
void windows_add(struct sink *sink, const struct run *run, struct times_written *written,
		 const struct times_record *times);
