/*
 * A file that gets probes. It is the very inode that a process has mapped: the kernel keeps probes
 * by inode, and a place is safe only by the bytes that are really there.
 */
#pragma once

#include "probes/place.h"
#include "records.h"

struct code_file;

/* The processes that map one file share it through such a table, which must outlive the files. */
GHashTable *code_files_create(void);

/* Takes over the descriptor. NULL if that is -1, or the file is not for this processor. */
struct code_file *code_file_acquire(GHashTable *files, int fd);
void code_file_release(struct code_file *file);

int code_file_fd(const struct code_file *file);

/* Whether it has been written to since it was opened, which makes all its places void. */
bool code_file_has_changed(const struct code_file *file);

/* Whether an instruction is proven to begin at that offset. */
bool code_file_has_instruction(struct code_file *file, uint64_t offset);

/* For a function's entry, or with MARK_RETURN for where a call returns to. */
struct probe_place code_file_place(struct code_file *file, uint64_t offset, enum mark_kind kind,
				   bool shadow_stacks);

/* A USDT probe stays on its no-op, where its arguments are. */
struct probe_place code_file_usdt_place(struct code_file *file, uint64_t offset);
