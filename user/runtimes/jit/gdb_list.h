/* GDB's JIT interface: a list, in the process, of an ELF object for each batch of functions. */
#pragma once

#include "process/memory.h"
#include "runtimes/jit/compiled.h"

#define GDB_LIST_SYMBOL "__jit_debug_descriptor"

struct gdb_entry {
	uint64_t next, previous, object, object_bytes;
};

struct gdb_list {
	uint64_t descriptor;

	/* Zero at first. New objects come before this one. */
	uint64_t newest_at;
	struct gdb_entry newest;
	size_t read_bytes;
};

/* Adds the functions of the objects that are new. */
void gdb_list_read(struct gdb_list *list, struct memory *memory, struct compiled *compiled);
