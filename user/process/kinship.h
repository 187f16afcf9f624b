/* Which processes are parts of one program, going by what /proc says of them now. */
#pragma once

#include "base/base.h"

struct kinship {
	/* The launcher of a rank; else its highest ancestor that runs the same executable. */
	uint32_t head;

	/* The head's executable, with its script if it has one; NULL for a rank. */
	char *program;
};

/* `head` is 0 if the process is gone. The caller frees `program`. */
struct kinship kinship_of(uint32_t pid);
