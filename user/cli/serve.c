#include <stdlib.h>

#include "base/privilege.h"
#include "cli/commands.h"
#include "cli/option_table.h"
#include "engine/child.h"
#include "engine/live.h"
#include "engine/signals.h"
#include "model/timeline.h"
#include "serve/server.h"
#include "serve/token.h"

#define DEFAULT_LISTEN "9464"
#define DEFAULT_SPAN_NS (180 * NS_PER_S)

/* By way of the option of the same name, so that the two cannot come to differ. */
static bool take_parameter(struct query *query, const char *name, const char *value, GError **error)
{
	static const char *const names[] = {
		"steps", "time", "tid", "cpu", "critical", "by", NULL
	};
	struct options options = { .analysis.selection = query->selection, .roots = query->roots };
	const struct option_row *row = option_rows;

	if (!g_strv_contains(names, name))
		return fail_usage(error,
				  "there is no parameter '%s'; choose from steps, time, tid, cpu, "
				  "critical and by",
				  name);
	while (!g_str_equal(row->name, name))
		row++;
	bool ok = row->take(&options, value, error);

	query->selection = options.analysis.selection;
	query->roots = options.roots;
	return ok;
}

static void count_live(void *live, struct running_totals *totals)
{
	struct progress progress = live_progress(live);

	totals->kept = progress.kept;
	totals->lost = progress.lost;
	totals->whole = progress.whole;
	totals->own_cpu_ns = progress.own_cpu_ns;
}

static bool check_call(const struct options *options, GError **error)
{
	if (options->token_file && options->no_token)
		return fail_usage(error, "--token-file gives what --no-token forgoes; drop either");
	if (!options->files->len)
		return true;
	if (options->session.pids->len || options->all || options->session.cgroup ||
	    options->session.command || options->span_ns || options->session.duration_ns)
		return fail_usage(error,
				  "%s is a recording, but a target, -d and --window are for a live "
				  "run; drop either",
				  (const char *)options->files->pdata[0]);
	g_autoptr(job_t) job = job_open((const char *const *)options->files->pdata, error);

	/* Recordings that do not belong together are found out as they are joined. */
	if (job && job->hosts > 1)
		job_timeline(job);
	return job && job_check(job, error);
}

static int64_t window_of(const struct options *options)
{
	return options->span_ns ? options->span_ns : DEFAULT_SPAN_NS;
}

static bool serve(const struct options *options, const struct listener *listener, const char *token,
		  struct live *live, GError **error)
{
	const char *live_paths[] = { live ? live_path(live) : NULL, NULL };
	struct source_options source = {
		.paths = live ? live_paths : (const char *const *)options->files->pdata,
		.live = live != NULL,
		.window_ns = live ? window_of(options) : 0,
		.use_cache = !live && !options->no_cache,
		.eager = options->eager,
		.deadline_ns = options->analysis.deadline_ns,
		.threads = options->analysis.threads,
	};
	struct service service = { source_create(&source), take_parameter, live ? count_live : NULL,
				   live };
	g_autofree char *escaped = g_uri_escape_string(token ? token : "", NULL, false);

	if (!listener->loopback)
		warn_once("other machines can connect, and nothing is encrypted; prefer a tunnel");
	tell("serving %s%s%s", listener->url, token ? "?token=" : "", escaped);
	bool ok = server_run(listener, token, &service, live ? live_end_fd(live) : signals_fd(),
			     error);

	source_destroy(service.source);
	return ok;
}

struct served {
	const struct options *options;
	const struct listener *listener;
	const char *token;
};

static bool serve_live(void *context, struct live *live, GError **error)
{
	const struct served *site = context;

	return serve(site->options, site->listener, site->token, live, error);
}

int run_serve(struct options *options, GError **error)
{
	struct listener listener;

	if (!check_call(options, error) ||
	    !listener_open(&listener, options->listen ? options->listen : DEFAULT_LISTEN, error))
		return EXIT_FAILURE;
	G_GNUC_UNUSED auto_close int listening = listener.fd;
	g_autofree char *token =
		options->no_token ? NULL : token_obtain(options->token_file, error);
	struct served site = { .options = options, .listener = &listener, .token = token };

	if (!token && !options->no_token)
		return EXIT_FAILURE;
	if (!options->files->len)
		return live_run(&options->session, window_of(options),
				(struct live_view){ .show = serve_live, .context = &site }, NULL,
				error);
	privilege_drop((const char *const *)options->files->pdata, NULL);
	signals_catch(0);
	return serve(options, &listener, token, NULL, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
