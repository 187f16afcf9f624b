/* Writes how the kernel's counters, and our own cost, have grown. */
#pragma once

#include "recording/writer.h"
#include "sources/batch.h"

struct counters {
	GArray *cpus; /* of struct cpu_state, as last written */
	int64_t running_ns;
	int64_t own_cpu_ns;
	int64_t all_asleep_ns, idle_ns;
	int64_t lost;
	int64_t drains, drained_bytes, peak_bytes; /* since they were last written */
};

void counters_init(struct counters *counters);

/* Notes how many bytes were waiting in the rings. */
void counters_see_batch(struct counters *counters, const struct batch *batch);
void counters_write(struct counters *counters, struct writer *writer, const struct batch *batch);
