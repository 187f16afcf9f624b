#include "cli/signals.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* sudo and timeout(1) each make two signals of one, by way of the process group. */
#define ECHO_NS (20 * NS_PER_MS)

static int stop_fd = -1;
static volatile int64_t first_ns;
static pid_t child_pid;
static char *scratch_path;
static void (*before_exit)(void);

/* Safe in a signal handler. */
void scratch_remove(void)
{
	auto_close int folder =
		scratch_path ? open(scratch_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	_Alignas(struct dirent64) char entries[4096];
	ssize_t length;

	if (folder < 0)
		return;
	while ((length = getdents64(folder, entries, sizeof(entries))) > 0)
		for (ssize_t at = 0; at < length;
		     at += ((struct dirent64 *)(entries + at))->d_reclen)
			unlinkat(folder, ((struct dirent64 *)(entries + at))->d_name, 0);
	rmdir(scratch_path);
}

const char *scratch_folder(GError **error)
{
	if (!scratch_path)
		scratch_path = g_dir_make_tmp("cprof-bpf.XXXXXX", NULL);
	if (!scratch_path)
		fail(error, "cannot make a folder in %s; set TMPDIR, or record to -o FILE.cprof",
		     g_get_tmp_dir());
	return scratch_path;
}

static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
	bool from_terminal = info->si_code == SI_KERNEL;
	int saved_errno = errno;

	if (!first_ns) {
		first_ns = now_ns();
		if (child_pid && !from_terminal)
			kill(child_pid, number);
		eventfd_write(stop_fd, 1);
	} else if (now_ns() - first_ns > ECHO_NS) {
		scratch_remove();
		if (before_exit)
			before_exit();
		_exit(128 + number);
	}
	errno = saved_errno;
}

void signals_catch(pid_t child)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction before;

	now_ns(); /* its first call is not safe in a handler */
	child_pid = child;
	stop_fd = eventfd(0, EFD_CLOEXEC);
	sigfillset(&action.sa_mask);
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		sigaction(numbers[i], &action, &before);
		if (numbers[i] == SIGHUP && before.sa_handler == SIG_IGN) /* nohup */
			sigaction(SIGHUP, &before, NULL);
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

void signals_before_exit(void (*last_act)(void))
{
	before_exit = last_act;
}

int signals_fd(void)
{
	return stop_fd;
}

bool signals_came(void)
{
	return first_ns != 0;
}
