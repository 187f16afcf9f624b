#include "engine/live.h"

#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/privilege.h"
#include "engine/scratch.h"
#include "engine/session.h"
#include "engine/signals.h"

#define MAX_WORDS_BYTES (16 * KIB)

/* Both processes have it. We read nothing but the texts, and those once the view has ended. */
struct shared {
	_Atomic int64_t kept, lost, whole, own_cpu_ns;
	char last_words[MAX_WORDS_BYTES];
	char error[MAX_WORDS_BYTES];
};

struct live {
	struct child child;
	struct session *session;
	char *path;
	int64_t span_ns;
	int start_fd, end_fd;
	struct shared *shared;
	pid_t view_pid;
	int view_pipe[2]; /* only the view holds its writing end */
	GError *error;
};

static void *record(void *context)
{
	struct live *live = context;

	while (session_advance(live->session, &live->error)) {
		struct progress progress = session_progress(live->session);

		session_prune(live->session, live->span_ns);
		live->shared->kept = progress.kept;
		live->shared->lost = progress.lost;
		live->shared->whole = progress.whole;
		live->shared->own_cpu_ns = progress.own_cpu_ns;
	}
	if (!live->error)
		session_check_wanted(live->session, &live->error);
	eventfd_write(live->end_fd, 1);
	return NULL;
}

static G_NORETURN void run_view(struct live *live, struct live_view view)
{
	g_autoptr(GError) error = NULL;
	eventfd_t started = 0;

	/* Else the command could not tell that we have died before it ran. */
	if (live->child.pid > 0)
		close_fd(&live->child.gate_fd);
	signals_forget_child();
	while (eventfd_read(live->start_fd, &started))
		continue;
	if (!view.show(view.context, live, &error))
		g_strlcpy(live->shared->error, error->message, MAX_WORDS_BYTES);
	_exit(EXIT_SUCCESS);
}

static bool start(struct live *live, const struct session_options *options, struct live_view view,
		  GError **error)
{
	if (options->command && !child_fork(&live->child, options->command, error))
		return false;
	signals_catch(live->child.pid);
	const char *folder = scratch_folder(error);

	if (!folder)
		return false;
	scratch_give_to_invoker();
	live->path = g_build_filename(folder, "live.cprof", NULL);
	if (pipe2(live->view_pipe, O_CLOEXEC))
		return fail(error, "cannot make a pipe; raise the limit with ulimit -n");
	/* A signal that the view catches, so as to leave the terminal as it was. */
	live->view_pid = privilege_fork(SIGUSR1, error);
	if (!live->view_pid)
		run_view(live, view);
	close_fd(&live->view_pipe[1]);
	g_autoptr(recording_file_t) file =
		live->view_pid > 0 ? recording_file_claim(live->path, error) : NULL;

	if (file)
		live->session =
			session_start(options, options->command ? &live->child : NULL, file, error);
	return live->session != NULL;
}

/* Until the view has ended. Gives the status of a command that had ended by itself then, or 0. */
static int watch(struct live *live, struct live_view view, GError **error)
{
	GThread *thread = g_thread_new("cprof-bpf", record, live);
	int view_status = 0, status = 0;

	if (view.at_start)
		view.at_start();
	eventfd_write(live->start_fd, 1);
	/* ThreadSanitizer holds signals back during a waitpid(), but not during this. */
	TEMP_FAILURE_RETRY(poll(&(struct pollfd){ .fd = live->view_pipe[0] }, 1, -1));
	waitpid(live->view_pid, &view_status, 0);
	live->view_pid = 0;
	if (live->child.pid > 0 && !child_is_running(&live->child)) {
		status = child_wait(&live->child);
		live->child.pid = 0;
	}
	signals_stop();
	g_thread_join(thread);
	live->shared->error[MAX_WORDS_BYTES - 1] = '\0';
	/* As after a second signal, which it may have taken first. */
	if (WIFEXITED(view_status) && WEXITSTATUS(view_status))
		return WEXITSTATUS(view_status);
	if (view_status)
		fail(error, "the process that shows the profile has died (%s); start again",
		     g_strsignal(WTERMSIG(view_status)));
	else if (*live->shared->error)
		fail(error, "%s", live->shared->error);
	else if (live->error)
		g_propagate_error(error, g_steal_pointer(&live->error));
	return status;
}

static void finish(struct live *live)
{
	if (live->view_pid > 0) {
		kill(live->view_pid, SIGKILL);
		waitpid(live->view_pid, NULL, 0);
	}
	g_clear_pointer(&live->session, session_destroy);
	scratch_remove();
	if (live->child.pid > 0) {
		child_end(&live->child);
		child_wait(&live->child);
	}
	g_clear_error(&live->error);
	close_fd(&live->view_pipe[0]);
	close_fd(&live->start_fd);
	close_fd(&live->end_fd);
	munmap(live->shared, sizeof(*live->shared));
	g_free(live->path);
}

int live_run(const struct session_options *options, int64_t span_ns, struct live_view view,
	     char **last_words, GError **error)
{
	struct live live = {
		.child.failure_status = EXIT_WE_FAILED,
		.span_ns = span_ns,
		.view_pipe = { -1, -1 },
		.start_fd = eventfd(0, EFD_CLOEXEC),
		.end_fd = eventfd(0, EFD_CLOEXEC),
		.shared = mmap(NULL, sizeof(*live.shared), PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	int status = 0;

	if (live.shared == MAP_FAILED || live.start_fd < 0 || live.end_fd < 0)
		fail(error, "cannot begin, for want of files or memory; raise the limits that "
			    "ulimit -a shows");
	else if (start(&live, options, view, error))
		status = watch(&live, view, error);
	if (last_words && live.session)
		*last_words = g_strndup(live.shared->last_words, MAX_WORDS_BYTES);
	finish(&live);
	return !*error ? status : options->command ? live.child.failure_status : EXIT_FAILURE;
}

const char *live_path(const struct live *live)
{
	return live->path;
}

struct progress live_progress(struct live *live)
{
	return (struct progress){ .kept = live->shared->kept,
				  .lost = live->shared->lost,
				  .whole = live->shared->whole,
				  .own_cpu_ns = live->shared->own_cpu_ns + own_cpu_ns() };
}

int live_end_fd(const struct live *live)
{
	return live->end_fd;
}

void live_say(struct live *live, const char *text)
{
	g_strlcat(live->shared->last_words, text, MAX_WORDS_BYTES);
}
