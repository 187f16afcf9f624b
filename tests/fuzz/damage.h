/* Damages a recording as an input says. */
#pragma once

#include "fuzz.h"

/* Writes a copy of `from` to `to`: with other values, rows or tables, or else other bytes. */
void damage_recording(struct fuzz_input *input, const char *from, const char *to);
