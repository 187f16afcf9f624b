/* Fills in the diagnosis's `stragglers`, worst first. */
#pragma once

#include "summary/analysis.h"

/* From the steps. Also fills in `slow_steps` and the steps' pattern. */
void find_stragglers(struct analysis *analysis);

/* With no steps to go by: from the time that threads waited to run. */
void find_contention(struct analysis *analysis);
