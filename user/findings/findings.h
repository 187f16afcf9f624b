/* Judges the finished summaries, and puts the result into words. */
#pragma once

#include "summary/analysis.h"

/* Runs every detector. Fills in `findings` and `suggestions`, and completes `stragglers`. */
void list_findings(struct analysis *analysis);

/* Fills in `caveats` and `caveat`. It needs no more than the totals. */
void list_caveats(const struct analysis *analysis);

/* After the findings. */
void write_verdict(const struct analysis *analysis);
