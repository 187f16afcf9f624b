#include <signal.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/results.h"

static bool report(const struct options *options, GError **error)
{
	if (!options->files->len)
		return fail_usage(
			error,
			"report needs a recording; make one with -o FILE.cprof, and name it");
	if (options->recording)
		return fail_usage(error, "report makes no recording; copy the file to get %s",
				  options->recording);
	results_drop_privilege(options);
	struct own_files own = { .options = options, .unix_ns = g_get_real_time() * NS_PER_US };
	g_autoptr(job_t) job = results_check(options, error)
				       ? job_open((const char *const *)options->files->pdata, error)
				       : NULL;

	return job &&
	       results_write(options, job, results_own_files(&own), !options->no_cache, error);
}

int run_report(struct options *options, GError **error)
{
	signal(SIGPIPE, SIG_IGN);
	return report(options, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
