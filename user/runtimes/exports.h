/* Where a process has the variables that one of its files defines. */
#pragma once

#include "process/image.h"

/*
 * Sets the address of each name, or 0. `names` ends with NULL, and `table` is a type of symbol
 * table, such as SHT_DYNSYM.
 */
void find_exports(struct image *image, struct mapping *mapping, uint32_t table,
		  const char *const *names, uint64_t *addresses);
