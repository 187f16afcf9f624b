/* Which functions, inlined into one another, hold an address. A unit is indexed when first hit. */
#pragma once

#include <elfutils/libdw.h>

#include "base/base.h"

/* Deeper than compilers nest entries; it also ends cycles in a corrupt file. */
#define MAX_DIE_DEPTH 256

struct scopes;

/* `dwarf` must outlive the result. */
struct scopes *scopes_create(Dwarf *dwarf, int root_fd, const char *path);
void scopes_destroy(struct scopes *scopes);

struct nest {
	Dwarf_Die unit;
	size_t count;
	Dwarf_Die calls[MAX_DIE_DEPTH]; /* the inlined calls, innermost first */
};

/* False if no unit holds the address. */
bool scopes_find(struct scopes *scopes, uint64_t address, struct nest *nest);
