/* Sends the results for a set of recordings to standard output and the -o files. */
#pragma once

#include "cli/options.h"

/* Fills in %h (the host), %p (our PID), %t (the time, in UTC) and %%. The caller frees it. */
char *results_path(const char *pattern, int64_t unix_ns);

/* The most that any of the outputs needs, with the filters and roots that it is given. */
enum needs results_needs(const struct options *options);

/* After stacks went to standard output: says the caveats that concern them on standard error. */
void results_warn(const GArray *caveats, enum needs needs);

/* Fails if an output could not be written, before any work is done for it. */
bool results_check(const struct options *options, GError **error);

/*
 * `unix_ns` is for %t. One output's failure does not keep the others from
 * being written.
 */
bool results_write(const struct options *options, struct job *job, int64_t unix_ns, bool use_cache,
		   GError **error);
