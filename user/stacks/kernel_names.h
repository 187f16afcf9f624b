/* Kernel frames, named once for each address. */
#pragma once

#include "base/frame.h"
#include "records.h"

struct kernel_namer {
	/* Names an address into `name`, or returns false if the kernel hides its symbols. Or NULL.
	 */
	bool (*name)(void *context, uint64_t address, char *name, size_t name_bytes);
	void *context;
};

struct kernel_names;

struct kernel_names *kernel_names_create(struct kernel_namer namer);
void kernel_names_destroy(struct kernel_names *names);

/* Appends the sample's kernel frames, leaf first. They hold until the next call. */
void kernel_names_append(struct kernel_names *names, const struct sample_record *sample,
			 GPtrArray *frames);
