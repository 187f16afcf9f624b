/* What debug information adds to a mapped file: more symbols, inlined frames and source lines. */
#pragma once

#include "base/frame.h"
#include "process/processes.h"
#include "symbols/symbols.h"

struct debug_info;

/* `image` maps the file, and leads to the target's root. `elf` must outlive the result. */
struct debug_info *debug_info_create(struct mapped_file *file, Elf *elf, const struct image *image,
				     bool with_lines);
void debug_info_destroy(struct debug_info *info);

/* The file that has the symbols which were stripped, or NULL. `info` owns it. */
Elf *debug_info_symbol_file(const struct debug_info *info);

/*
 * The frames at an address in `function`, leaf first: the inlined ones, then the function. The
 * array holds until the next call, and its frames as long as `info` and `function` do.
 */
const GPtrArray *debug_info_frames(struct debug_info *info, uint64_t address,
				   struct frame *function);
