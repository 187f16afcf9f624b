#include "probes/links.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_LINKS 65536
#define MAX_CLOSERS 64
#define GUARD_STACK_BYTES (64 * KIB)
#define GUARD_THREADS 16

/* Each look costs the CPU some microseconds. The guard acts on the second that finds a pause. */
#define GUARD_GAP_NS (25 * NS_PER_MS)

#define NO_FD (-1)

struct link {
	int fd; /* whoever swaps it for NO_FD closes it */
	const struct probe_group *group;
	struct link *next_free;
};

struct links {
	struct link *all;
	size_t used; /* the most at any time */
	struct link *free;
	GThreadPool *closers;
	int closing;
	pid_t own_pid;
	pid_t guard_pid;
	char *guard_stacks;
	pid_t guard_tids[GUARD_THREADS]; /* the kernel clears each when its thread has ended */
};

/* clone() by the name that sanitizers leave alone: they take any call of it for a fork. */
int __clone(int (*run)(void *), void *stack, int flags, void *context, ...); /* NOLINT */

/* The guard shares our memory but is no thread of the C library's, so it only makes system calls.
 */
#define IN_GUARD __attribute__((no_sanitize("address", "thread"), no_profile_instrument_function))

static IN_GUARD bool guard_look(struct links *links, bool act)
{
	bool any_paused = false;

	for (size_t i = 0; i < __atomic_load_n(&links->used, __ATOMIC_ACQUIRE); i++) {
		struct link *link = &links->all[i];
		int fd = __atomic_load_n(&link->fd, __ATOMIC_ACQUIRE);

		if (fd == NO_FD || !__atomic_load_n(&link->group, __ATOMIC_RELAXED)->paused_ns)
			continue;
		any_paused = true;
		if (act && __atomic_compare_exchange_n(&link->fd, &fd, NO_FD, false,
						       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
			syscall(SYS_close, fd);
	}
	return any_paused;
}

static IN_GUARD int guard_close(void *links)
{
	guard_look(links, true);
	return 0;
}

/* Each close waits for the kernel, and those waits can overlap. */
static IN_GUARD void start_closers(struct links *links)
{
	for (size_t i = 1; i < GUARD_THREADS; i++) {
		pid_t *tid = &links->guard_tids[i];

		if (!__atomic_load_n(tid, __ATOMIC_ACQUIRE))
			__clone(guard_close, links->guard_stacks + (i + 1) * GUARD_STACK_BYTES,
				CLONE_VM | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
					CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
				links, tid, NULL, tid);
	}
}

/* With a session and a name of its own, so that what stops us by either does not stop it. */
static IN_GUARD int guard(void *context)
{
	struct links *links = context;
	bool act = false;

	syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	syscall(SYS_prctl, PR_SET_NAME, "cprof-guard");
	syscall(SYS_setsid);
	while (syscall(SYS_getppid) == links->own_pid) {
		syscall(SYS_nanosleep, &(struct timespec){ .tv_nsec = GUARD_GAP_NS }, NULL);
		if (act && guard_look(links, false))
			start_closers(links);
		act = guard_look(links, act);
	}
	return 0;
}

static void start_guard(struct links *links)
{
	sigset_t all, before;

	links->own_pid = getpid();
	links->guard_stacks = g_malloc_n(GUARD_THREADS, GUARD_STACK_BYTES);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	links->guard_pid = __clone(guard, links->guard_stacks + GUARD_STACK_BYTES,
				   CLONE_VM | CLONE_FILES, links);
	if (links->guard_pid < 0)
		warn_once("cannot start the probes' guard: %s; do not suspend this run",
			  g_strerror(errno));
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void close_one(void *fd_plus_one, void *context)
{
	struct links *links = context;

	close(GPOINTER_TO_INT(fd_plus_one) - 1);
	g_atomic_int_add(&links->closing, -1);
}

struct links *links_create(void)
{
	struct links *links = g_new0(struct links, 1);

	links->all = g_new(struct link, MAX_LINKS);
	links->closers = g_thread_pool_new(close_one, links, MAX_CLOSERS, false, NULL);
	return links;
}

void links_destroy(struct links *links)
{
	if (links->guard_pid > 0) {
		kill(links->guard_pid, SIGKILL);
		while (waitpid(links->guard_pid, NULL, __WALL) < 0 && errno == EINTR)
			continue;
	}
	g_thread_pool_free(links->closers, false, true);
	g_free(links->guard_stacks);
	g_free(links->all);
	g_free(links);
}

struct link *links_add(struct links *links, int fd, const struct probe_group *group)
{
	if (!links->guard_pid)
		start_guard(links);
	if (!links->free && links->used == MAX_LINKS) {
		links_close_fd(links, fd);
		return NULL;
	}
	struct link *link = links->free;

	if (link) {
		links->free = link->next_free;
	} else {
		link = &links->all[links->used];
		link->fd = NO_FD;
		__atomic_store_n(&links->used, links->used + 1, __ATOMIC_RELEASE);
	}
	link_set_group(link, group);
	__atomic_store_n(&link->fd, fd, __ATOMIC_RELEASE);
	return link;
}

void link_set_group(struct link *link, const struct probe_group *group)
{
	__atomic_store_n(&link->group, group, __ATOMIC_RELAXED);
}

void links_close(struct links *links, struct link *link)
{
	int fd = __atomic_exchange_n(&link->fd, NO_FD, __ATOMIC_ACQ_REL);

	if (fd != NO_FD)
		links_close_fd(links, fd);
	link->next_free = links->free;
	links->free = link;
}

void links_close_fd(struct links *links, int fd)
{
	g_atomic_int_inc(&links->closing);
	g_thread_pool_push(links->closers, GINT_TO_POINTER(fd + 1), NULL);
}

bool links_are_closing(const struct links *links)
{
	return g_atomic_int_get(&links->closing) > 0;
}
