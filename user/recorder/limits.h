/*
 * The recorder's memory does not grow with a recording, but a report's does. So a recording has
 * limits, and is finished once it reaches one. docs/limits.md has them for users.
 */
#pragma once

#include "recording/writer.h"

extern const struct extent usual_limits;

/* Half of the room for stacks is kept for leaves, of which there are only as many as functions. */
static inline bool limits_allow_callers(const struct extent *limits, const struct extent *extent)
{
	return extent->stacks < limits->stacks / 2;
}

/* Warns, and returns true, if the recording has reached one of the limits. */
bool limits_are_reached(const struct extent *limits, const struct extent *extent);
