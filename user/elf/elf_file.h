/* Opens ELF files that anyone may have written, and may still be writing. */
#pragma once

#include <gelf.h>

#include "base/base.h"

/* Above the symbol and unwind tables of the largest programs; a sparse file can claim far more. */
#define MAX_SECTION_BYTES (512 * MIB)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* Reads on demand and never maps, so a file that shrinks gives errors, not SIGBUS. Or NULL. */
Elf *elf_file_open(int fd);

/* The same for bytes that must outlive the result, of a 64-bit file. */
Elf *elf_file_in_memory(char *bytes, size_t size_bytes);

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

/* Calls `visit` for each symbol that a table of that type defines, such as SHT_DYNSYM. */
typedef void visit_symbol(void *context, const char *name, uint64_t address);
void elf_file_symbols(Elf *elf, uint32_t type, visit_symbol *visit, void *context);

/* Sets the address of each of the names that such a table has. `names` ends with NULL. */
void elf_file_find(Elf *elf, uint32_t type, const char *const *names, uint64_t *addresses);

/* What the file has for that address before it is relocated. False, with zeros, if nothing. */
bool elf_file_read(Elf *elf, int fd, uint64_t address, void *to, size_t bytes);
