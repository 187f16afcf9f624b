/* What threads' stacks say of the part that each plays. */
#pragma once

#include "account/account.h"

struct role {
	/* The function that the thread was started in, or NULL. Equal names are one pointer. */
	const char *entry;
	const char *entry_module;
	bool shares_code; /* its work is in functions, or under calls, that other workers run too */
};

/* By thread index, for the workers chosen so far. The caller frees it. */
struct role *find_roles(struct analysis *analysis);
