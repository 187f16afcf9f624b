#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "cli/session.h"
#include "cli/signals.h"

#define STATUS_GAP_NS (250 * NS_PER_MS)
#define TARGET_COLUMNS 40

static void announce(const struct options *options, const struct run *run)
{
	g_autofree char *clean = text_clean(run->target, -1);
	g_autofree char *target = text_shorten(clean, TARGET_COLUMNS);

	tell("sampling %s at %d Hz%s%s; Ctrl-C stops", target, options->frequency_hz,
	     options->duration_ns ? " for " : "",
	     options->duration_ns ? duration_text((double)options->duration_ns).s : "");
}

static void show_progress(const struct session *session)
{
	struct progress progress = session_progress(session);
	g_autofree char *text = g_strdup_printf(
		"%s  %" PRId64 " samples  %s whole  %" PRId64 " lost  %" PRId64 " threads",
		duration_text((double)(now_ns() - session_run(session)->start_ns)).s, progress.kept,
		percent_text(ratio((double)progress.whole, (double)progress.kept)).s, progress.lost,
		progress.threads);

	show_status(text);
}

/* Formats that hold only stacks have no place to say these. */
static void warn_of_gaps(const struct options *options, struct progress progress)
{
	if (progress.lost)
		warn_once("%" PRId64 " samples were lost to a full ring; lower -F", progress.lost);
	if (!progress.kept && !options->wall && !options->format->needs_diagnosis)
		warn_once("no samples: the target was idle, or ran too briefly; try --wall, or "
			  "raise -F");
}

static bool sample(const struct options *options, struct session *session, GError **error)
{
	bool on_terminal = isatty(STDERR_FILENO);
	int64_t shown_ns = now_ns();

	announce(options, session_run(session));
	while (session_advance(session, error)) {
		if (on_terminal && now_ns() >= shown_ns + STATUS_GAP_NS) {
			show_progress(session);
			shown_ns = now_ns();
		}
	}
	show_status(NULL);
	warn_of_gaps(options, session_progress(session));
	return !*error;
}

static char *choose_recording(const struct options *options, GError **error)
{
	if (options->recording)
		return outfile_check(options->recording, error) ? g_strdup(options->recording)
								: NULL;
	const char *folder = scratch_folder(error);

	return folder ? g_build_filename(folder, "run.cprof", NULL) : NULL;
}

static bool record(const struct options *options, struct child *child, GError **error)
{
	g_autofree char *path =
		results_check(options, error) ? choose_recording(options, error) : NULL;
	struct session *session = path ? session_start(options, child, path, error) : NULL;

	if (!session)
		return false;
	/* Results before teardown: closing probes and timers takes a while. */
	bool ok = sample(options, session, error) &&
		  results_write(options, (const char *[]){ path, NULL }, error) &&
		  session_check_wanted(session, error);

	session_destroy(session);
	return ok;
}

static int record_command(const struct options *options, GError **error)
{
	struct child child;

	if (!child_fork(&child, options->command, error))
		return EXIT_WE_FAILED;
	signals_catch(child.pid);
	bool ok = record(options, &child, error);
	bool out_of_time =
		ok && options->duration_ns && !signals_came() && child_is_running(&child);

	scratch_remove();
	if (out_of_time) {
		tell("the time of -d is up, so the command is being ended");
		kill(child.pid, SIGTERM);
	}
	int status = child_wait(&child);

	return !ok ? child.failure_status : out_of_time ? EXIT_SUCCESS : status;
}

int run_record(struct options *options, GError **error)
{
	if (options->files->len) {
		const char *word = options->files->pdata[0];

		fail_usage(error, "%s is no command or option; %s", word,
			   g_str_has_suffix(word, ".cprof") ? "put `report` before a recording"
			   : g_ascii_isdigit(*word) ? "put -p before a PID, and commas between PIDs"
						    : "put -- before a program to run");
		return EXIT_USAGE;
	}
	if (options->command)
		return record_command(options, error);
	signals_catch(0);
	bool ok = record(options, NULL, error);

	scratch_remove();
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
