/* Tells BPF where the interpreters of the target's processes are. */
#pragma once

#include "process/processes.h"
#include "runtimes/python/codes.h"
#include "sources/batch.h"
#include "sources/bpf/programs.h"

struct python_finder;

/* All three must outlive the result. */
struct python_finder *python_finder_create(struct programs *programs, struct processes *processes,
					   struct python_codes *codes, bool lines);
void python_finder_destroy(struct python_finder *finder);

/* Looks at a process now, so that even its first sample has Python frames. */
void python_finder_search(struct python_finder *finder, uint32_t pid);

/* Follows a batch whose side band `processes` has taken, and passes its names to the codes. */
void python_finder_take(struct python_finder *finder, const struct batch *batch);
