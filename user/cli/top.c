#include <poll.h>
#include <stdlib.h>

#include "base/text.h"
#include "cli/commands.h"
#include "engine/child.h"
#include "engine/live.h"
#include "engine/signals.h"
#include "sources/kernel.h"
#include "top/draw.h"
#include "top/keys.h"
#include "top/terminal.h"

#define DEFAULT_SPAN_NS (10 * NS_PER_S)
#define REFRESH_NS NS_PER_S

/* Watching must not make a straggler: after a diagnosis, rest at least this many times as long. */
#define REST_FACTOR 9

/* A key that is held down moves the cursor, and only where it stops is diagnosed. */
#define SETTLE_NS (60 * NS_PER_MS)

/* How often a command's output is looked at. */
#define MAX_SLEEP_NS (250 * NS_PER_MS)

static struct diagnosis *diagnose_choice(struct job *job, const struct view *view, GError **error)
{
	g_autoptr(GArray) ids = array_of(struct range);
	struct diagnose_options options = { .threads = 1 };

	g_array_append_vals(ids, &(struct range){ view->chosen, view->chosen }, 1);
	*(view->pane == PANE_CORES ? &options.selection.cpus : &options.selection.tids) = ids;
	return diagnose(job, &options, error);
}

/* The recording is opened anew each time, since a reader that stays makes its log grow. */
static bool update(struct view *view, const struct live *live, bool whole_too, GError **error)
{
	g_autoptr(job_t) job = job_open((const char *[]){ live_path(live), NULL }, error);

	if (!job)
		return false;
	if (whole_too) {
		g_autoptr(GArray) online = kernel_online_cpus();
		struct diagnosis *whole = diagnose(
			job, &(struct diagnose_options){ .threads = 1, .live = true }, error);

		if (!whole)
			return false;
		view_update(view, whole, online);
	}
	if (view->chosen != NOTHING_CHOSEN)
		view_update_part(view, diagnose_choice(job, view, error));
	return view->chosen == NOTHING_CHOSEN || view->part;
}

/* False if one of them asks to quit. */
static bool take_keys(struct view *view, int64_t *pressed_ns)
{
	for (int key; (key = getch()) != ERR; *pressed_ns = now_ns()) {
		struct layout layout = layout_of(view, LINES, COLS);

		if (key == ('L' & 0x1f))
			clearok(curscr, true);
		if (!view_press(view, &layout.grid, key))
			return false;
	}
	return true;
}

/* Until a key, a resize or `until_ns`. False when the run is over or the terminal has gone. */
static bool rest(const struct live *live, int64_t until_ns)
{
	struct pollfd fds[] = { { terminal_keys_fd(), POLLIN, 0 },
				{ live_end_fd(live), POLLIN, 0 },
				{ signals_fd(), POLLIN, 0 } };
	int64_t sleep_ns = ns_until(until_ns);

	poll(fds, G_N_ELEMENTS(fds), (int)(MIN(sleep_ns, MAX_SLEEP_NS) / NS_PER_MS) + 1);
	return !(fds[0].revents & ~POLLIN) && !fds[1].revents && !fds[2].revents;
}

static bool watch(struct view *view, const struct live *live, GError **error)
{
	int64_t refresh_ns = now_ns() + REFRESH_NS, pressed_ns = 0;

	while (take_keys(view, &pressed_ns)) {
		int64_t begin_ns = now_ns(), whole_ns = view->paused ? INT64_MAX : refresh_ns;
		bool lacks_part = view->chosen != NOTHING_CHOSEN && !view->part;
		int64_t due_ns = MIN(whole_ns, lacks_part ? pressed_ns + SETTLE_NS : INT64_MAX);

		if (begin_ns >= due_ns && !update(view, live, begin_ns >= whole_ns, error))
			return false;
		if (begin_ns >= whole_ns)
			refresh_ns = begin_ns +
				     MAX(REFRESH_NS, (1 + REST_FACTOR) * (now_ns() - begin_ns));
		terminal_collect(view);
		draw_view(stdscr, view);
		refresh();
		if (!rest(live, due_ns))
			break;
	}
	return true;
}

static bool is_over(const struct live *live)
{
	return poll(&(struct pollfd){ live_end_fd(live), POLLIN, 0 }, 1, 0) > 0;
}

static bool show(struct view *view, const struct live *live, GError **error)
{
	if (!terminal_open_screen(error))
		return false;
	bool ok = watch(view, live, error);

	terminal_close_screen();
	/* The view may be empty still, and does not know how a command ended. */
	view_choose(view, NOTHING_CHOSEN);
	return ok && ((view->whole && !is_over(live)) || update(view, live, true, error));
}

static void say_clean(struct live *live, const char *text)
{
	g_autofree char *clean = text_clean(text, -1);

	live_say(live, clean);
	live_say(live, "\n");
}

static bool top(G_GNUC_UNUSED void *context, struct live *live, GError **error)
{
	g_autoptr(view_t) view = view_create();

	signals_before_exit(terminal_restore);
	bool ok = show(view, live, error);

	if (!view->whole)
		return ok;
	say_clean(live,
		  view->whole->verdict); /* after a failure too, of what was kept until then */
	array_each(struct caveat, caveat, view->whole->caveats)
		if (caveat->of_verdict)
			say_clean(live, caveat->text);
	return ok;
}

int run_top(struct options *options, GError **error)
{
	g_autofree char *verdict = NULL;

	if (options->files->len) {
		fail_usage(error,
			   "top cannot watch '%s'; give -p PID or -- COMMAND, or use report for a "
			   "recording",
			   (const char *)options->files->pdata[0]);
		return EXIT_USAGE;
	}
	if (!terminal_claim(error))
		return options->session.command ? EXIT_WE_FAILED : EXIT_FAILURE;
	signals_before_exit(terminal_rescue);
	int status = live_run(&options->session, options->span_ns ?: DEFAULT_SPAN_NS,
			      (struct live_view){ .show = top, .at_start = terminal_keep_trimming },
			      &verdict, error);

	terminal_release();
	fputs(verdict ?: "", stdout);
	return status;
}
