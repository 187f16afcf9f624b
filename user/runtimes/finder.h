/* Finds the runtime that each of the target's processes has, and tells BPF how to walk it. */
#pragma once

#include "runtimes/runtime.h"

struct found_runtime {
	struct walker walker; /* its `code_start` is that in the process */
	uint32_t file_id;
};

/* NULL unless that kind has been found in the image, which owns the result. */
const struct found_runtime *found_runtime(const struct image *image, enum walker_kind kind);

struct finder;

/* Both are like the hooks of struct runtime. */
struct finder_hooks {
	bool (*find_walker)(void *context, const struct runtime_file *file, struct walker *walker);
	bool (*wants_library)(void *context, const char *name);
	void *context;
};

struct finder *finder_create(const struct runtime_options *options, struct finder_hooks hooks);
void finder_destroy(struct finder *finder);

/* Looks at a process now, so that even its first sample is walked. */
void finder_search(struct finder *finder, uint32_t pid);

/* Follows a batch whose side band the processes have taken. */
void finder_take(struct finder *finder, const struct batch *batch);
