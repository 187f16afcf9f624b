/* The secret that keeps other users of the machine from reading a root profiler's data. */
#pragma once

#include "base/base.h"

/* The token in `path`, or else a new one, which is kept there unless `path` is NULL. */
char *token_obtain(const char *path, GError **error);

/* How long this takes says nothing about how much of `given` is right. It may be NULL. */
bool token_matches(const char *token, const char *given);
