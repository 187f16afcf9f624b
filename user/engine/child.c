#include "engine/child.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/invoker.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static bool become_invoker(void)
{
	uid_t uid;
	gid_t gid;

	if (!invoker_ids(&uid, &gid))
		return true;
	const struct passwd *user = getpwuid(uid);

	if (user) {
		setenv("HOME", user->pw_dir, true);
		setenv("USER", user->pw_name, true);
		setenv("LOGNAME", user->pw_name, true);
	}
	return (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 &&
	       setgid(gid) == 0 && setuid(uid) == 0;
}

/* The gate closes by itself at a successful exec. Otherwise it carries the errno back. */
static G_NORETURN void run_child(int gate_fd, char **command)
{
	int cause = become_invoker() ? 0 : errno;
	char go;

	if (read(gate_fd, &go, 1) != 1)
		_exit(EXIT_WE_FAILED);
	if (!cause) {
		execvp(command[0], command);
		cause = errno;
	}
	send(gate_fd, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(EXIT_WE_FAILED);
}

bool child_fork(struct child *child, char **command, GError **error)
{
	int gate[2];

	/* Were it ignored, as a launcher may leave it, the kernel would drop the exit status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

	*child = (struct child){ -1, -1, command, .failure_status = EXIT_WE_FAILED };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate) == 0)
		child->pid = fork();
	if (child->pid < 0)
		return fail(error,
			    "cannot start a process: %s; raise the limits that ulimit -a shows",
			    g_strerror(errno));
	close(gate[child->pid ? 1 : 0]);
	if (!child->pid) {
		signal(SIGCHLD, inherited);
		run_child(gate[1], command);
	}
	child->gate_fd = gate[0];
	return true;
}

static const char *remedy_for_missing(const char *program)
{
	if (program[strcspn(program, "=/ ")] == '=')
		return "to set a variable, put env before it: -- env NAME=VALUE PROGRAM";
	if (strchr(program, ' '))
		return "if it has arguments, drop the quotes around them and the program";
	if (strchr(program, '/'))
		return "check the path, and a script's #! line";
	return "give its path, since sudo has a PATH of its own";
}

bool child_release(struct child *child, GError **error)
{
	int cause = 0;

	send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	child->released = read(child->gate_fd, &cause, sizeof(cause)) <= 0;
	if (child->released)
		return true;
	child->failure_status = cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	return fail(error, "cannot run %s: %s; %s", child->command[0], g_strerror(cause),
		    cause == ENOENT ? remedy_for_missing(child->command[0])
				    : "see that you may execute it");
}

siginfo_t child_status(const struct child *child)
{
	siginfo_t info = { 0 };

	waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT);
	return info;
}

bool child_is_running(const struct child *child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
}

void child_end(const struct child *child)
{
	kill(child->pid, SIGTERM);
	kill(child->pid, SIGCONT);
}

int child_wait(struct child *child)
{
	int status = 0;

	close_fd(&child->gate_fd);
	waitpid(child->pid, &status, 0);
	return WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}
