/*
 * The process of `-- COMMAND`. It exists before we sample, and runs the command once we do. If we
 * die before that, the command never runs; if we die later, it runs on.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/base.h"

#define EXIT_WE_FAILED 125
#define EXIT_BY_SIGNAL 128

struct child {
	pid_t pid;
	int gate_fd;
	char **command;
	int failure_status; /* the exit status that a shell would give, if the command cannot run */
	bool released;
};

/* Call it while we have one thread, and before our signals and limits change. */
bool child_fork(struct child *child, char **command, GError **error);

/* Returns once the command runs. */
bool child_release(struct child *child, GError **error);

/* How it has ended, as waitid() tells it; si_pid is 0 while it runs. It can still be waited for. */
siginfo_t child_status(const struct child *child);

bool child_is_running(const struct child *child);

/* Asks it to end, even if it is stopped. */
void child_end(const struct child *child);

/* Its exit status, or 128 plus its signal. A child that was never released ends now. */
int child_wait(struct child *child);
