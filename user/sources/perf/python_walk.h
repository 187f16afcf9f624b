/*
 * Reads a thread's Python frames from its process, a moment after its sample. It gives what
 * bpf/python.h gives, and trusts as little.
 */
#pragma once

#include "base/base.h"
#include "walker_records.h"

struct python_process;

/* NULL if we may not read that process's memory. */
struct python_process *python_process_open(uint32_t pid, const struct walker *walker);
void python_process_close(struct python_process *process);

/* Adds struct script_frame to `frames`, records of new code to `out`, and flags to the sample. */
void python_process_walk(struct python_process *process, struct sample_record *sample,
			 GArray *frames, GByteArray *out);
