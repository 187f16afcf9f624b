/* Languages whose code we may not see into, known by the files that run them. */
#pragma once

#include "base/base.h"

struct language {
	const char *name;
	const char *files;  /* for name_matches() */
	const char *naming; /* what to do, so that the code it generates has names; or NULL */
	bool hides_scripts; /* samples show only its interpreter */
};

/* It ends with a row of zeros. Where a process has several, the first makes the code. */
extern const struct language languages[];

/* NULL if that file is of none. */
const struct language *language_of(const char *path);
