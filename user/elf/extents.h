/* Where functions begin and end, from their FDEs. libdw gives only the extent of one CFI row. */
#pragma once

#include <libelf.h>

#include "base/base.h"

struct code_extent {
	uint64_t start;
	uint64_t size_bytes;
};

/* `with_debug_frame` says that libdw has read that section, and so inflated it. */
GArray *extents_read(Elf *elf, bool with_debug_frame);

/* The extent that holds the address, or NULL. */
const struct code_extent *extents_find(GArray *extents, uint64_t address);
