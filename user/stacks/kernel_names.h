/* Kernel frames, named once for each address. */
#pragma once

#include "stacks/stacks.h"

struct kernel_names;

struct kernel_names *kernel_names_create(const struct stacks_options *options);
void kernel_names_destroy(struct kernel_names *names);

/* Appends the sample's kernel frames, leaf first. They hold until the next call. */
void kernel_names_append(struct kernel_names *names, const struct sample_record *sample,
			 GPtrArray *frames);
