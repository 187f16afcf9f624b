/* Finds what there is to probe in one ELF file. */
#pragma once

#include "probes/wanted.h"

#define NO_RUNTIME_CALL 0

struct found_probe {
	uint64_t offset;	   /* of its site in the file */
	uint64_t semaphore_offset; /* of a USDT probe, or 0 */
	enum mark_kind kind;
	bool is_usdt;
	const char *name; /* of a function, for messages */
	int runtime_call; /* its id; such a probe is needed only if someone calls it */
};

struct file_probes {
	int64_t file_id;
	GArray *called; /* of int: the runtime calls that this file makes */
	bool calls_from_fortran;
	bool is_fortran_binding;
	GArray *probes; /* of struct found_probe */
};

/* `wanted` holds struct wanted. */
void search_file(int fd, const char *path, GPtrArray *wanted, struct file_probes *found);
