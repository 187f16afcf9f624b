#include "engine/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/invoker.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* What the gate carries back if the command cannot run. At a successful exec it just closes. */
struct failure {
	enum {
		FAILED_TO_BE_USER,
		FAILED_TO_EXEC
	} step;
	int cause;
};

static G_NORETURN void run_child(int gate_fd, char **command)
{
	bool is_user = invoker_become();
	struct failure failure = { .step = FAILED_TO_BE_USER, .cause = errno };
	char go;

	if (TEMP_FAILURE_RETRY(read(gate_fd, &go, 1)) != 1)
		_exit(EXIT_WE_FAILED);
	if (is_user) {
		execvp(command[0], command);
		failure = (struct failure){ .step = FAILED_TO_EXEC, .cause = errno };
	}
	send(gate_fd, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_WE_FAILED);
}

bool child_fork(struct child *child, char **command, GError **error)
{
	int gate[2];

	/* Were it ignored, as a launcher may leave it, the kernel would drop the exit status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

	*child = (struct child){
		.pid = -1, .gate_fd = -1, .command = command, .failure_status = EXIT_WE_FAILED
	};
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
	return getenv("SUDO_UID") ? "give its path, since sudo has a PATH of its own"
				  : "it is not in PATH, so check its name or give its path";
}

static const char *remedy_for(int cause, const char *program)
{
	switch (cause) {
	case ENOENT:
		return remedy_for_missing(program);
	case ENOTDIR:
	case ELOOP:
	case ENAMETOOLONG:
		return "check the path";
	case ETXTBSY:
		return "wait until it has been written";
	case E2BIG:
	case EAGAIN:
	case ENOMEM:
		return "raise the limits that ulimit -a shows";
	default:
		return "see that you may execute it";
	}
}

static bool fail_to_run(struct child *child, struct failure failure, GError **error)
{
	const char *program = child->command[0];

	child->failure_status = failure.cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	if (failure.step == FAILED_TO_BE_USER)
		return fail(error,
			    "cannot run %s as the user who called sudo: %s; to run it as we are, "
			    "unset SUDO_UID",
			    program, g_strerror(failure.cause));
	return fail(error, "cannot run %s: %s; %s", program, g_strerror(failure.cause),
		    remedy_for(failure.cause, program));
}

bool child_release(struct child *child, GError **error)
{
	struct failure failure;

	send(child->gate_fd, "", 1, MSG_NOSIGNAL);
	/*
	 * Branch first, and store after. Storing the comparison may fault, this soon after a fork,
	 * and QEMU 7.2 then garbles the flags that the branch would use.
	 */
	if (TEMP_FAILURE_RETRY(read(child->gate_fd, &failure, sizeof(failure))) == sizeof(failure))
		return fail_to_run(child, failure, error);
	child->released = true;
	return true;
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
