/* A straggler in words. The texts are the diagnosis's own. */
#pragma once

#include "summary/analysis.h"

const char *straggler_text(const struct analysis *analysis, const struct straggler *straggler);

/* Appends lines with the parts of its lateness, and with where it waits. */
void add_straggler_details(struct diagnosis *diagnosis, const struct straggler *straggler,
			   GArray *lines);
