/*
 * For each struct that our programs read, libbpf searches all of the kernel's 130,000 types, which
 * would be a fifth of our start-up. So it gets a file with only the types that it will ask for.
 */
#pragma once

#include <bpf/btf.h>

/* A file in memory, or -1 if libbpf must search them all. `own` has the programs' types. */
int kernel_types_open(const struct btf *own);
