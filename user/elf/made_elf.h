/* An ELF file made of some sections, for libdw, which reads tables from nothing else. */
#pragma once

#include "elf/elf_file.h"

struct made_section {
	const char *name;
	uint64_t address;
	const void *data;
	size_t bytes;
};

/* It has its own copy of all, which only made_elf_end() frees. For one thread only. */
Elf *made_elf(const struct made_section *sections, size_t count);

/* Like elf_end(), and it serves for any other file too. */
void made_elf_end(Elf *elf);
