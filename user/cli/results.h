/* Sends the results for a set of recordings to standard output and the -o files. */
#pragma once

#include "base/outfile.h"
#include "cli/options.h"

/* Fills in %h (the host), %p (our PID), %t (the time, in UTC) and %%. The caller frees it. */
char *results_path(const char *pattern, int64_t unix_ns);

/* The most that any of the outputs needs, with the filters and roots that it is given. */
enum needs results_needs(const struct options *options);

/* After stacks went to standard output: says the caveats that concern them on standard error. */
void results_warn(const GArray *caveats, enum needs needs);

/* Fails if an output could not be written, before any work is done for it. */
bool results_check(const struct options *options, GError **error);

/* Whoever may make the -o files. They are asked for one at a time, by their place in the options.
 */
struct output_files {
	FILE *(*open)(void *context, guint index, GError **error);

	/* After a successful open. `complete` gives the file its name. */
	bool (*close)(void *context, bool complete, GError **error);
	void *context;
};

/* The context of those that this process makes. `unix_ns` is for %t. */
struct own_files {
	const struct options *options;
	int64_t unix_ns;
	struct outfile file;
};

struct output_files results_own_files(struct own_files *own);

/* One output's failure does not keep the others from being written. */
bool results_write(const struct options *options, struct job *job, struct output_files files,
		   bool use_cache, GError **error);

/* For a command that only reads recordings: see privilege_drop(). */
void results_drop_privilege(const struct options *options);
