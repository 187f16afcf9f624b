/* Opens ELF files that anyone may have written, and may still be writing. */
#pragma once

#include <gelf.h>

#include "base/base.h"

/* Above the symbol and unwind tables of the largest programs; a sparse file can claim far more. */
#define MAX_SECTION_BYTES (512 * MIB)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Reads on demand and never maps, so a file that shrinks gives errors, not SIGBUS. Or NULL. */
Elf *elf_file_open(int fd);

/* Whether it is built for this processor, in 64 bits. `elf` may be NULL, here and in the next. */
bool elf_file_is_native(Elf *elf);

/* Where the byte at that offset is loaded, by the file's own addresses. False if nowhere. */
bool elf_file_address(Elf *elf, uint64_t file_offset, uint64_t *address);

/* The first section of that name that has contents, or NULL. Fills in `header`. */
Elf_Scn *elf_file_section(Elf *elf, const char *name, GElf_Shdr *header);

/* A section's contents, which `elf` owns. NULL if it is missing, unreadable or too large. */
Elf_Data *elf_file_data(Elf_Scn *section);

/* The string table that a symbol table names. Its last byte is a NUL. Or NULL. */
Elf_Data *symbol_strings(Elf *elf, Elf_Scn *table);

/* Never NULL. */
const char *elf_file_section_name(Elf *elf, const GElf_Shdr *header);
