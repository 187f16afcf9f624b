/* How frames are spelled, in every format that shows stacks. */
#pragma once

#include "base/frame.h"

/* Appends the frame's name, with its place in the source if it has one, and `_[k]` or the like. */
void append_label(GString *text, const struct frame *frame);

/* Appends a whole stack of struct frames as a folded line has it, without the count. */
void append_folded(GString *line, const GArray *frames);
