/* Finds the files that hold what was stripped from a mapped file. */
#pragma once

#include "elf/elf_file.h"

struct debug_file {
	int fd;
	Elf *elf;
	char *path;	  /* under the root where it was found; NULL if it has none */
	bool is_packaged; /* it lies where the distribution installs them */
	size_t held_bytes;
};

/*
 * These look under `root_fd` (the target's root, or -1), then under our own root, then on the
 * user's debuginfod servers. `path` is that of `elf`. They give NULL if nothing matches.
 */
struct debug_file *debug_file_find(Elf *elf, const char *path, int root_fd);

/* The file into which dwz moved the DWARF that `elf` shares with others. */
struct debug_file *debug_file_find_shared(Elf *elf, const char *path, int root_fd);

/* The symbols that are packed into `.gnu_debugdata`, or NULL. */
struct debug_file *debug_file_unpack(Elf *elf);

void debug_file_destroy(struct debug_file *file);
