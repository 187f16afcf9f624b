/* Hands libdw just those sections of a file that inlined frames and lines need. */
#pragma once

#include <elfutils/libdw.h>

#include "elf/elf_file.h"

bool dwarf_file_is_present(Elf *elf);
bool dwarf_file_is_compressed(Elf *elf);

/*
 * Reads and inflates the sections within the budget, or gives NULL. `path` is only for warnings.
 * `lent` has further ones, of struct made_section, or is NULL.
 */
Dwarf *dwarf_file_open(int fd, const char *path, bool with_lines, const GArray *lent,
		       size_t *held_bytes);

/* Takes NULL too. */
void dwarf_file_close(Dwarf *dwarf);
