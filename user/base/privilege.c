#include "base/privilege.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/invoker.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
#define TO_READ CAPABILITY(DAC_READ_SEARCH)
#define TO_WRITE (CAPABILITY(DAC_OVERRIDE) | CAPABILITY(FOWNER))

static uint64_t permitted(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	syscall(SYS_capget, &header, sets);
	return (uint64_t)sets[1].permitted << 32 | sets[0].permitted;
}

static void set_capabilities(uint64_t effective, uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2] = { 0 };

	kept &= permitted();
	for (int half = 0; half < 2; half++) {
		sets[half].permitted = kept >> 32 * half;
		sets[half].effective = (effective & kept) >> 32 * half;
	}
	if (syscall(SYS_capset, &header, sets))
		warn_once("cannot give up capabilities: %s", g_strerror(errno));
}

/* So that not even root gets them back by running a program. */
static void close_way_back(uint64_t kept)
{
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	for (unsigned number = 0; number < 64; number++)
		if (!(kept >> number & 1) && prctl(PR_CAPBSET_DROP, number, 0, 0, 0))
			break;
}

bool privilege_is_held(void)
{
	return geteuid() == 0 || permitted();
}

void privilege_keep_for_recording(bool with_bpf, bool with_probes)
{
	uint64_t kept =
		CAPABILITY(SYS_PTRACE) | CAPABILITY(CHECKPOINT_RESTORE) | TO_READ | TO_WRITE;
	uid_t uid;
	gid_t gid;

	if (with_bpf)
		kept |= CAPABILITY(BPF) | CAPABILITY(PERFMON);
	if (with_probes)
		kept |= CAPABILITY(SYS_ADMIN);
	if (invoker_ids(&uid, &gid))
		kept |= CAPABILITY(CHOWN) | CAPABILITY(KILL);
	close_way_back(kept);
	set_capabilities(kept, kept);
}

static bool may(const char *path, int how)
{
	return faccessat(AT_FDCWD, path, how, AT_EACCESS) == 0 || errno != EACCES;
}

static bool may_replace(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat around, own;

	if (stat(path, &own) == 0 && !S_ISREG(own.st_mode))
		return may(path, W_OK);
	return may(folder, W_OK | X_OK) &&
	       (stat(folder, &around) || !(around.st_mode & S_ISVTX) ||
		around.st_uid == geteuid() || lstat(path, &own) || own.st_uid == geteuid());
}

void privilege_drop(const char *const *inputs, const char *const *outputs)
{
	const char *barred = NULL;
	uint64_t kept = 0;

	if (!privilege_is_held())
		return;
	close_way_back(0);
	prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0);
	if (!invoker_become())
		warn_once("cannot become the user who called sudo: %s", g_strerror(errno));
	set_capabilities(0, TO_READ | TO_WRITE);
	for (; inputs && *inputs; inputs++)
		if (!may(*inputs, R_OK)) {
			barred = *inputs;
			kept |= TO_READ;
		}
	for (; outputs && *outputs; outputs++)
		if (!may_replace(*outputs)) {
			barred = *outputs;
			kept |= TO_READ | TO_WRITE;
		}
	set_capabilities(kept, kept);
	if (permitted())
		warn_once("%s is out of reach without privilege, so we keep the right to files; "
			  "move it to give that up too",
			  barred);
}

pid_t privilege_fork(int parent_death_signal, GError **error)
{
	pid_t parent = getpid();

	fflush(NULL);
	pid_t child = fork();

	if (child < 0)
		fail(error,
		     "cannot start a process: %s; raise the limit with ulimit -u, or the cgroup's "
		     "pids.max",
		     g_strerror(errno));
	if (child)
		return child;
	prctl(PR_SET_NAME, REPORTER_NAME, 0, 0, 0);
	privilege_drop(NULL, NULL);
	/* After the change of user, which clears it. */
	prctl(PR_SET_PDEATHSIG, parent_death_signal, 0, 0, 0);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	return 0;
}
