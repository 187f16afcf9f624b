/*
 * One limit on what all files and perf maps together keep in memory. Each is bounded by itself, but
 * anyone can map many, and a sparse one costs its maker nothing. Used by one thread at a time.
 */
#pragma once

#include "elf/elf_file.h"

/* Room for several programs that each have as much DWARF as we would read. */
#define BUDGET_BYTES (4096 * MIB)

/* Adds to what one owner holds. If there is no room, it warns and takes nothing. */
bool budget_take(size_t *held_bytes, size_t bytes);

/* All that the owner holds. */
void budget_give_back(size_t *held_bytes);

/* Like elf_file_open(), but takes room for the tables that name code, or gives NULL. */
Elf *budget_open_elf(size_t *held_bytes, int fd);
