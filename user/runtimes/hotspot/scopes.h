/* The methods that the compiler has inlined at an address. */
#pragma once

#include "runtimes/hotspot/blobs.h"

/* Far more than the compilers nest. */
#define MAX_INLINED 64

struct inlined_methods {
	uint64_t methods[MAX_INLINED]; /* innermost first, without the compiled method itself */
	size_t count;
	bool is_exact; /* the compiler left a note for this very address, as after each call */
};

/* Between two notes, an address goes by the next. */
void inlined_methods_at(const struct vm_structs *vm, const struct blob *blob, uint64_t address,
			struct inlined_methods *found);
