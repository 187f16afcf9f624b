/* The probes in one file of one process. */
#pragma once

#include "probes/code_file.h"
#include "probes/group.h"
#include "probes/links.h"
#include "probes/search.h"
#include "probes/uprobes.h"

/* Where the links of a process go. */
struct linker {
	const struct probe_program *program;
	struct links *links;
	uint32_t pid;
	const struct probe_group *group;
};

struct probed_file {
	struct code_file *code;
	char *path;
	GArray *probes;
	GPtrArray *links[NEED_COUNT];
	uint64_t mapped_at; /* the start of a mapping that is known to be of this very file; or 0 */
};

/* Takes over the caller's hold on `code`. It must be detached before it is destroyed. */
struct probed_file *probed_file_create(struct code_file *code, const char *path);
void probed_file_destroy(struct probed_file *file);

/* Chooses the probe's place, unless it is known already. Warns if a named site has none. */
void probed_file_add(struct probed_file *file, const struct found_probe *found,
		     enum probe_need need);

/* False if that site has no safe place, or the kernel has refused it. */
bool probed_file_has(const struct probed_file *file, const struct found_probe *found);

/* Puts in the probes that are not in yet, up to that need. True if there were any. */
bool probed_file_attach(struct probed_file *file, const struct linker *linker,
			enum probe_need last_need);

/* Takes out the probes from that need on. */
void probed_file_detach(struct probed_file *file, struct links *links, enum probe_need first_need);
