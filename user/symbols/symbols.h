/* A file's function symbols: `.symtab`, or else `.dynsym`. */
#pragma once

#include <libelf.h>

#include "base/base.h"

struct symbol {
	uint64_t start;
	uint32_t size_bytes;
	uint32_t name_at : 30;
	uint32_t is_added : 1; /* its name is in the second file */
	uint32_t unsized : 1;  /* it is taken to run up to the next symbol */
};

struct symbols;

/* `elf` must outlive the result. */
struct symbols *symbols_create(Elf *elf);
void symbols_destroy(struct symbols *symbols);

/* Adds those of a debug file, unless none were stripped. Once at most; `elf` may be NULL. */
void symbols_add(struct symbols *symbols, Elf *elf);

/* Whether the file has its `.symtab`. */
bool symbols_are_complete(Elf *elf);

/* The most public symbol that covers the address, or NULL. */
const struct symbol *symbols_find(const struct symbols *symbols, uint64_t address);

/* As the file has it: mangled, and perhaps with a version. */
const char *symbols_name(const struct symbols *symbols, const struct symbol *symbol);

/* Demangled, with no version, parameters or hash. The caller frees it. */
char *readable_name(const char *symbol);
