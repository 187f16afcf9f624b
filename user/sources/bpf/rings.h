/* The ring buffers through which BPF sends its records. */
#pragma once

#include "sources/bpf/programs.h"

struct ring_plan {
	int count;
	int cpus_per_ring;
	uint32_t off_cpu_bytes; /* of the last, if that is for the threads off the CPU; else 0 */
	uint32_t ring_bytes;
};

/* With `off_cpu`, one more ring comes last, for the samples of waiting threads. */
struct ring_plan rings_plan(int possible_cpus, int frequency_hz, uint32_t stack_limit_bytes,
			    bool off_cpu);

struct rings;

struct rings *rings_create(struct programs *programs, const struct ring_plan *plan, GError **error);
void rings_destroy(struct rings *rings);

/* Readable when a ring is filling up, or holds a record that cannot wait. */
int rings_poll_fd(const struct rings *rings);

/* Appends the waiting records to `batch`, in no order, until it holds about `max_bytes`. */
void rings_drain(struct rings *rings, GByteArray *batch, size_t max_bytes);
