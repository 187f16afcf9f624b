/* The program's own functions that some of the workers' samples are in. */
#pragma once

#include "account/account.h"

typedef bool sample_test(const void *context, const struct sample *sample);

/* Appends the costliest first. Each sample counts for the innermost that it has. */
void list_own_code(struct analysis *analysis, sample_test *counts, const void *context,
		   GArray *names);
