#include "process/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/privilege.h"

/* In /proc/PID/stat, counted from the state, which follows the name. */
#define START_TIME_FIELD 19

static bool has_memory(uint32_t tid)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/exe", tid);
	char first;

	return readlink(link, &first, 1) > 0;
}

uint32_t procfs_live_thread(uint32_t pid)
{
	if (has_memory(pid))
		return pid;
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);

	for (const char *name; threads && (name = g_dir_read_name(threads));) {
		uint32_t tid = strtoul(name, NULL, 10);

		if (has_memory(tid))
			return tid;
	}
	return 0;
}

static char *read_text(uint32_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strdup(text) : NULL;
}

/* The last number on a line of /proc/PID/status, or 0. */
static uint32_t status_number(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n")) : NULL;

	return tab ? strtoul(tab, NULL, 10) : 0;
}

uint32_t procfs_parent(uint32_t pid)
{
	g_autofree char *status = read_text(pid, "status");

	return status_number(status, "\nPPid:");
}

bool procfs_identity(uint32_t pid, struct identity *identity)
{
	g_autofree char *status = read_text(pid, "status");
	g_autofree char *stat = read_text(pid, "stat");
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(name_end ? name_end + 2 : "", " ", 0);
	struct timespec uptime;

	if (!status || g_strv_length(fields) <= START_TIME_FIELD)
		return false;
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	int64_t age_ns =
		uptime.tv_sec * NS_PER_S + uptime.tv_nsec -
		strtoll(fields[START_TIME_FIELD], NULL, 10) * (NS_PER_S / sysconf(_SC_CLK_TCK));

	*identity = (struct identity){
		.inner_pid = status_number(status, "\nNSpid:") ?: pid,
		.uid = status_number(status, "\nUid:"),
		.started_ns = now_ns() - age_ns,
	};
	return true;
}

int open_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };

	int fd = root_fd < 0 ? -1 : (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	/* Before Linux 5.6 a link can lead out of the root, which only a privilege would make
	 * harmful. */
	if (fd < 0 && root_fd >= 0 && errno == ENOSYS && !privilege_is_held())
		fd = openat(root_fd, path + strspn(path, "/"), (int)how.flags);
	return fd;
}

int procfs_open_under_root(uint32_t tid, const char *path)
{
	g_autofree char *root = tid ? g_strdup_printf("/proc/%u/root", tid) : g_strdup("/");
	auto_close int root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return open_in_root(root_fd, path);
}

/* Opening a device or a FIFO, or reading one of the kernel's own files, can block or act. */
int procfs_reopen(int path_fd)
{
	struct stat status;
	struct statfs system;

	if (path_fd < 0 || fstat(path_fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !status.st_size || fstatfs(path_fd, &system) != 0 || system.f_type == SYSFS_MAGIC ||
	    system.f_type == PROC_SUPER_MAGIC)
		return -1;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", path_fd);

	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
