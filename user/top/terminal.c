#include "top/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#include "base/outfile.h"
#include "top/pen.h"
#include "top/spool.h"

/* Last, since it makes macros of many common words. */
#include <term.h>

/* How long the rest of an arrow key may take to follow its Escape. */
#define ESCAPE_MS 50

#define TRIM_GAP_US (250 * G_TIME_SPAN_MILLISECOND)

#define STREAMS 3
#define OUR_PREFIX "cprof-bpf: "

static struct {
	int real_fds[STREAMS];
	FILE *real_stderr, *in, *out;
	int messages_fd, output_fd;
	GThread *trimmer;
	GAsyncQueue *trimmer_stop;
	SCREEN *screen;
	struct termios modes;
	char reset[256]; /* what endwin() would send */
	size_t reset_bytes;
	volatile sig_atomic_t holding;
	atomic_bool *on_screen; /* shared with the process that draws, as either may end first */
} tty;

static int add_to_reset(int c)
{
	if (tty.reset_bytes < sizeof(tty.reset))
		tty.reset[tty.reset_bytes++] = (char)c;
	return c;
}

static bool check_terminal(GError **error)
{
	static const char *const undoings[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	const char *name = g_getenv("TERM");
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return fail(error, "top needs a terminal for its input and output; use ssh -t, or "
				   "cprof-bpf record --every 10s for a log");
	if (setupterm(NULL, STDOUT_FILENO, &found) != OK || !tigetstr("cup"))
		return fail(error, "cannot draw on a terminal of type '%s'; set TERM, as to xterm",
			    name ? name : "");
	for (size_t i = 0; i < G_N_ELEMENTS(undoings); i++)
		if (tigetstr(undoings[i]))
			tputs(tigetstr(undoings[i]), 1, add_to_reset);
	del_curterm(cur_term);
	return true;
}

/* Our messages go by the stream and a command's by the descriptor, so neither buries the other. */
static void hold_back(int nothing_fd)
{
	dup2(nothing_fd, STDIN_FILENO);
	dup2(tty.output_fd, STDOUT_FILENO);
	tty.real_stderr = stderr;
	FILE *messages = isatty(STDERR_FILENO) ? fdopen(tty.messages_fd, "a") : NULL;

	if (messages) {
		dup2(tty.output_fd, STDERR_FILENO);
		setvbuf(messages, NULL, _IONBF, 0);
		stderr = messages;
	}
	tty.holding = true;
}

bool terminal_claim(GError **error)
{
	if (!check_terminal(error))
		return false;
	tty.messages_fd = spool_create(error);
	tty.output_fd = tty.messages_fd < 0 ? -1 : spool_create(error);
	if (tty.output_fd < 0)
		return false;
	auto_close int nothing_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);

	for (int fd = 0; fd < STREAMS; fd++)
		tty.real_fds[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
	tty.in = fdopen(tty.real_fds[STDIN_FILENO], "r");
	tty.out = fdopen(tty.real_fds[STDOUT_FILENO], "w");
	tty.on_screen = mmap(NULL, sizeof(*tty.on_screen), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (tty.on_screen == MAP_FAILED || nothing_fd < 0 || !tty.in || !tty.out)
		return fail(error,
			    "cannot set the terminal aside: %s; see that /dev/null exists, and "
			    "raise ulimit -n",
			    g_strerror(errno));
	tcgetattr(terminal_keys_fd(), &tty.modes);
	hold_back(nothing_fd);
	return true;
}

static void replay(void)
{
	if (!tty.holding)
		return;
	tty.holding = false;
	spool_replay(tty.output_fd, tty.real_fds[STDOUT_FILENO]);
	spool_replay(tty.messages_fd, tty.real_fds[STDERR_FILENO]);
}

/* Apart from the drawing, which ends before the command does, and which Ctrl-S stops. */
static void *keep_trimming(G_GNUC_UNUSED void *context)
{
	while (!g_async_queue_timeout_pop(tty.trimmer_stop, TRIM_GAP_US) && tty.holding)
		spool_trim(tty.output_fd);
	return NULL;
}

void terminal_release(void)
{
	if (tty.trimmer) {
		g_async_queue_push(tty.trimmer_stop, &tty);
		g_thread_join(g_steal_pointer(&tty.trimmer));
		g_async_queue_unref(tty.trimmer_stop);
	}
	terminal_rescue();
	for (int fd = 0; fd < STREAMS; fd++)
		dup2(tty.real_fds[fd], fd);
	if (stderr != tty.real_stderr)
		fclose(stderr);
	stderr = tty.real_stderr;
}

void terminal_keep_trimming(void)
{
	tty.trimmer_stop = g_async_queue_new();
	tty.trimmer = g_thread_new("cprof-bpf", keep_trimming, NULL);
}

bool terminal_open_screen(GError **error)
{
	setlocale(LC_CTYPE, "");
	*tty.on_screen = true;
	tty.screen = newterm(NULL, tty.out, tty.in);
	if (!tty.screen) {
		*tty.on_screen = false;
		return fail(error, "cannot draw on this terminal; set TERM, as to xterm");
	}
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_MS);
	if (stream_takes_colour(tty.out))
		pen_use_colours();
	return true;
}

void terminal_close_screen(void)
{
	/* On Ctrl-Z, ncurses would bring back a screen that is gone. */
	signal(SIGTSTP, SIG_DFL);
	endwin();
	*tty.on_screen = false;
	g_clear_pointer(&tty.screen, delscreen);
}

void terminal_restore(void)
{
	if (atomic_exchange(tty.on_screen, false) &&
	    write(tty.real_fds[STDOUT_FILENO], tty.reset, tty.reset_bytes) >= 0)
		tcsetattr(terminal_keys_fd(), TCSANOW, &tty.modes);
}

void terminal_rescue(void)
{
	terminal_restore();
	replay();
}

int terminal_keys_fd(void)
{
	return tty.real_fds[STDIN_FILENO];
}

void terminal_collect(struct view *view)
{
	g_autofree char *message = spool_last_line(tty.messages_fd);
	size_t skipped = message && g_str_has_prefix(message, OUR_PREFIX) ? strlen(OUR_PREFIX) : 0;

	g_free(view->warning);
	g_free(view->output);
	view->warning = message ? g_strdup(message + skipped) : NULL;
	view->output = spool_last_line(tty.output_fd);
}
