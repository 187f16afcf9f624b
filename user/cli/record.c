#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/periods.h"
#include "cli/results.h"
#include "engine/scratch.h"
#include "engine/session.h"
#include "engine/signals.h"
#include "sources/events.h"

#define STATUS_GAP_NS (250 * NS_PER_MS)
#define TARGET_COLUMNS 40

/* Of this many samples due, chance never leaves out so large a share. */
#define MIN_DUE_SAMPLES 1000
#define NOTABLE_SHORTFALL 0.2

static void announce(const struct options *options, const struct run *run)
{
	g_autofree char *clean = text_clean(run->target, -1);
	g_autofree char *target = text_shorten(clean, TARGET_COLUMNS);
	g_autofree char *rate = rate_text(run->frequency_hz, run->event, run->event_period);

	tell("sampling %s %s%s%s; Ctrl-C stops", target, rate,
	     options->session.duration_ns ? " for " : "",
	     options->session.duration_ns ? duration_text((double)options->session.duration_ns).s
					  : "");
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
static void warn_of_losses(const struct run *run, struct progress progress)
{
	double due = (double)progress.running_ns / NS_PER_S * (double)run->frequency_hz;
	double share = ratio((double)(progress.kept + progress.lost), due);

	if (progress.lost)
		warn_once("%" PRId64 " samples were lost to a full ring; lower -F", progress.lost);
	/* The kernel holds timers back when their interrupts take up a CPU, and tells nobody. */
	if (!*run->event && !run_is_unprivileged(run) && due >= MIN_DUE_SAMPLES &&
	    share < 1 - NOTABLE_SHORTFALL)
		warn_once("the kernel's timers gave only %s of the samples that were due; lower -F",
			  percent_text(share).s);
}

static bool next_period(struct session *session, struct periods *periods, struct period *period,
			GError **error)
{
	struct period next = { 0 };

	if (periods_claim_next(periods, &next, error) &&
	    session_switch(session, next.file, error)) {
		periods_add(periods, period);
		*period = next;
		return true;
	}
	session_cut_short(session, "the next period's recording could not be begun");
	g_clear_pointer(&next.file, recording_file_release);
	return false;
}

static bool sample(const struct options *options, struct session *session, struct periods *periods,
		   struct period *period, GError **error)
{
	bool on_terminal = isatty(STDERR_FILENO);
	int64_t shown_ns = now_ns();

	announce(options, session_run(session));
	while (session_advance(session, error)) {
		if (session_period_is_over(session) && !periods_are_behind(periods) &&
		    !next_period(session, periods, period, error))
			break;
		if (on_terminal && now_ns() >= shown_ns + STATUS_GAP_NS) {
			show_progress(session);
			shown_ns = now_ns();
		}
	}
	show_status(NULL);
	warn_of_losses(session_run(session), session_progress(session));
	/* After a failure too: what was kept until then gets its report. */
	periods_add(periods, period);
	return !*error;
}

static bool record(const struct reporter *reporter, struct child *child, GError **error)
{
	const struct options *options = reporter->options;
	struct periods *periods = periods_create(options, reporter);
	struct period period = { 0 };
	struct session *session = NULL;

	if (results_check(options, error) && periods_claim_next(periods, &period, error))
		session = session_start(&options->session, child, period.file, error);
	bool ok = session && sample(options, session, periods, &period, error);

	/* Closing probes and timers takes a while, in which the results are being written. */
	g_autoptr(GError) not_found = NULL;

	if (ok)
		session_check_wanted(session, &not_found);
	g_clear_pointer(&session, session_destroy);
	g_clear_pointer(&period.file, recording_file_release);
	g_autoptr(GError) unwritten = NULL;

	if (!periods_finish(periods, ok ? error : &unwritten))
		ok = false;
	if (unwritten)
		warn_once("%s", unwritten->message);
	if (ok && not_found)
		g_propagate_error(error, g_steal_pointer(&not_found));
	return !*error;
}

static int record_command(const struct reporter *reporter, GError **error)
{
	const struct options *options = reporter->options;
	struct child child;

	if (!child_fork(&child, options->session.command, error))
		return EXIT_WE_FAILED;
	signals_catch(child.pid);
	int64_t start_ns = now_ns();
	g_autoptr(GError) failure = NULL;
	bool ok = record(reporter, &child, &failure);
	bool out_of_time = options->session.duration_ns &&
			   now_ns() - start_ns >= options->session.duration_ns && child.released &&
			   !signals_came() && child_is_running(&child);

	scratch_remove();
	if (!ok) /* now, since the command may run on for long */
		tell("%s", failure->message);
	if (out_of_time) {
		tell("the time of -d is up, so the command is being ended");
		child_end(&child);
	}
	int status = child_wait(&child);

	return !ok ? child.failure_status : out_of_time ? EXIT_SUCCESS : status;
}

static int record_target(const struct reporter *reporter, GError **error)
{
	signals_catch(0);
	bool ok = record(reporter, NULL, error);

	scratch_remove();
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* An event comes when it comes, so there is no order to shuffle, and no step to explain by it. */
static void settle_event(struct session_options *options)
{
	if (options->event && !event_exists(options->event)) {
		warn_once("this machine cannot count %s, so samples are of time instead; "
			  "-e page-faults works everywhere",
			  options->event->name);
		options->event = NULL;
	}
	options->fixed_order |= options->event != NULL;
	options->probes &= !options->event;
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
	/* Someone who only wants a flame graph should not pay for probes or wake-ups. */
	options->session.only_stacks = results_needs(options) == NEEDS_STACKS &&
				       !options->recording && !options->session.wanted->len;
	options->session.probes &= !options->session.only_stacks;
	settle_event(&options->session);
	struct reporter reporter;

	if (!reporter_start(&reporter, options, error))
		return options->session.command ? EXIT_WE_FAILED : EXIT_FAILURE;
	int status = (options->session.command ? record_command : record_target)(&reporter, error);

	reporter_end(&reporter);
	return status;
}
