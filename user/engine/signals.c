#include "engine/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "engine/scratch.h"

/* sudo and timeout(1) each make two signals of one, by way of the process group. */
#define ECHO_NS (20 * NS_PER_MS)

static int stop_fd = -1;
/* Any thread may take a signal, and two may take one each at once. */
static _Atomic int64_t first_ns;
static atomic_int first_number;
static pid_t child_pid;
static void (*before_exit)(void);

static void tidy_up(void)
{
	scratch_remove();
	if (before_exit)
		before_exit();
}

/* A terminal signals its whole foreground group, but tells only a session's leader of a hang-up. */
static bool reached_child(int number, const siginfo_t *info)
{
	return info->si_code == SI_KERNEL && !(number == SIGHUP && getsid(0) == getpid());
}

static void on_stop(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	int saved_errno = errno;

	if (atomic_compare_exchange_strong(&first_ns, &(int64_t){ 0 }, now_ns())) {
		first_number = number;
		if (child_pid && !reached_child(number, info))
			kill(child_pid, number);
		if (child_pid) /* a stopped command takes no signal, and we would wait for ever */
			kill(child_pid, SIGCONT);
		eventfd_write(stop_fd, 1);
	} else if (now_ns() - first_ns > ECHO_NS) {
		tidy_up();
		_exit(128 + number);
	}
	errno = saved_errno;
}

/* The signal has its default action again by now, and takes it when we return. */
static void on_fatal(int number)
{
	tidy_up();
	raise(number);
}

static void catch_fatal(void)
{
	static const int numbers[] = { SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
				       SIGTRAP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction action = { .sa_handler = on_fatal, .sa_flags = SA_RESETHAND };
	struct sigaction before;

	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
			sigaction(numbers[i], &action, NULL);
}

void signals_catch(pid_t child)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_sigaction = on_stop, .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction before;
	sigset_t caught;

	now_ns(); /* its first call is not safe in a handler */
	child_pid = child;
	stop_fd = eventfd(0, EFD_CLOEXEC);
	sigfillset(&action.sa_mask);
	sigemptyset(&caught);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		sigaction(numbers[i], &action, &before);
		if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
			sigaction(SIGHUP, &before, NULL);
		sigaddset(&caught, numbers[i]);
	}
	sigprocmask(SIG_UNBLOCK, &caught, NULL); /* a mask is inherited from whoever started us */
	catch_fatal();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_forget_child(void)
{
	child_pid = 0;
}

void signals_before_exit(void (*last_act)(void))
{
	before_exit = last_act;
}

int signals_fd(void)
{
	return stop_fd;
}

int signals_came(void)
{
	return first_number;
}

void signals_stop(void)
{
	eventfd_write(stop_fd, 1);
}
