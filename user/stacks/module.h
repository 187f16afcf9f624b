/* One mapped ELF file, and all that has been worked out about addresses in it. */
#pragma once

#include "runtimes/runtimes.h"
#include "stacks/site_code.h"

/* One address in a module. */
struct site {
	int64_t key;
	struct rule rule;
	struct site_code code; /* read it with module_code() */
	size_t frame_count;
	struct frame *frames[]; /* leaf first; they last as long as the module */
};

struct module;

/* Made on first use, and owned by the file, which `image` maps. */
struct module *module_of(struct mapped_file *file, const struct image *image,
			 const struct runtimes *runtimes, bool with_lines);

/*
 * `is_return` says that the offset is a return address, which belongs to the call before it. The
 * result holds until the next call on the module.
 */
const struct site *module_site(struct module *module, uint64_t file_offset, bool is_return);

/* NULL unless module_site() has it at hand. Any number of threads may ask at once. */
const struct site *module_known_site(struct module *module, uint64_t file_offset, bool is_return);

/* Reads them only when first asked. */
struct site_code module_code(struct module *module, uint64_t file_offset, bool is_return);

/* `file+0xSTART`. The caller frees it. */
char *unnamed_function(const char *path, uint64_t start);
