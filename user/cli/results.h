/* Sends the results for a set of recordings to standard output and the -o files. */
#pragma once

#include "cli/options.h"

/* Fails if an output could not be written, before any work is done for it. */
bool results_check(const struct options *options, GError **error);

/* `paths` ends with NULL. One output's failure does not keep the others from being written. */
bool results_write(const struct options *options, const char *const *paths, GError **error);
