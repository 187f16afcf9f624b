/* The caveats about what stacks do not show. Each says in which program, why, and what helps. */
#pragma once

#include "summary/analysis.h"

/* This one is among the suggestions too. */
void truncated_stacks(const struct analysis *analysis, GString *text);
void unnamed_code(const struct analysis *analysis, GString *text);
void script_frames_missing(const struct analysis *analysis, GString *text);
