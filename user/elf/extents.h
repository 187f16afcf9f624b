/* Where functions begin and end, from their FDEs. libdw gives only the extent of one CFI row. */
#pragma once

#include <libelf.h>

#include "base/base.h"

/* `with_debug_frame` says that libdw has read that section, and so inflated it. */
GArray *extents_read(Elf *elf, bool with_debug_frame);

/* The start of the extent that holds the address, or 0. */
uint64_t extents_find(GArray *extents, uint64_t address);
