/* What the static program has in place of the parts that need shared libraries. */
#include <stdlib.h>

#include "cli/commands.h"
#include "symbols/debuginfod.h"

/* libmicrohttpd needs GnuTLS, which loads modules at run time. */
int run_serve(G_GNUC_UNUSED struct options *options, GError **error)
{
	fail(error, "this static build leaves out serve; write a page with -o report.html, or "
		    "install the full cprof-bpf");
	return EXIT_FAILURE;
}

int debuginfod_fetch(G_GNUC_UNUSED GBytes *build_id, G_GNUC_UNUSED const char *path)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (urls && *urls)
		warn_once("this static build leaves out debuginfod, and ignores DEBUGINFOD_URLS; "
			  "install debug files, or the full cprof-bpf");
	return -1;
}
