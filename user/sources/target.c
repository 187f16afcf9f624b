#include "sources/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

struct target *target_create(bool follow_children)
{
	struct target *target = g_new0(struct target, 1);

	target->kind = TARGET_ALL;
	target->follow_children = follow_children;
	target->pids = array_of(uint32_t);
	target->pidfds = array_of(int);
	g_array_set_clear_func(target->pidfds, (GDestroyNotify)close_fd);
	target->cgroup_controller = -1;
	return target;
}

void target_destroy(struct target *target)
{
	g_array_unref(target->pids);
	g_array_unref(target->pidfds);
	g_free(target->cgroup_path);
	g_free(target);
}

static bool process_has_ended(const struct target *target, int pidfd)
{
	char stat[512] = "";
	auto_close int fd = target->has_folders ? openat(pidfd, "stat", O_RDONLY | O_CLOEXEC) : -1;

	if (target->has_folders)
		return fd < 0 || read(fd, stat, sizeof(stat) - 1) <= 0 ||
		       g_str_has_prefix(strrchr(stat, ')') ?: "", ") Z");
	return poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) > 0;
}

/* Before Linux 5.3 only its folder in /proc stands for a process, and that is never ready to read.
 */
static int open_folder(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u", pid);

	/* A thread's folder opens too, but only a process has a group of that number. */
	return syscall(SYS_tgkill, pid, pid, 0) && errno == ESRCH ? -1
								  : open(path, O_PATH | O_CLOEXEC);
}

static bool fail_on_pid(uint32_t pid, int cause, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *status = NULL;
	const char *group;

	if (cause == EMFILE)
		return fail(error, "too many open files; raise the limit with ulimit -n");
	if (g_file_get_contents(path, &status, NULL, NULL) && (group = strstr(status, "\nTgid:")))
		return fail(error, "%u is a thread, not a process; use -p %lu --tid %u", pid,
			    strtoul(group + strlen("\nTgid:"), NULL, 10), pid);
	return fail(error, "no process has PID %u; look it up with ps or pgrep, in this container",
		    pid);
}

bool target_add_pid(struct target *target, uint32_t pid, GError **error)
{
	int pidfd = pidfd_open((pid_t)pid, 0);

	target->has_folders = pidfd < 0 && errno == ENOSYS;
	pidfd = target->has_folders ? open_folder(pid) : pidfd;
	if (pidfd < 0)
		return fail_on_pid(pid, errno, error);
	target->kind = TARGET_PIDS;
	g_array_append_val(target->pids, pid);
	g_array_append_val(target->pidfds, pidfd);
	if (process_has_ended(target, pidfd))
		return fail(error, "process %u has ended, and is a zombie; name a running one",
			    pid);
	return true;
}

/* The kernel numbers its controllers in the order in which /proc/cgroups lists them. */
static int controller_of(const struct mntent *mount)
{
	g_autofree char *text = NULL;

	if (!g_file_get_contents("/proc/cgroups", &text, NULL, NULL))
		return -1;
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

	for (int i = 1; lines[0] && lines[i] && *lines[i]; i++) {
		lines[i][strcspn(lines[i], "\t")] = '\0';
		if (hasmntopt(mount, lines[i]))
			return i - 1;
	}
	return -1;
}

/* Takes `path` if it is a cgroup of this mount. */
static bool take_cgroup(struct target *target, const char *path, const struct mntent *mount)
{
	bool is_v1 = strcmp(mount->mnt_type, "cgroup") == 0;
	struct stat cgroup, root;

	if ((!is_v1 && strcmp(mount->mnt_type, "cgroup2") != 0) || stat(path, &cgroup) ||
	    stat(mount->mnt_dir, &root) || !S_ISDIR(cgroup.st_mode) || cgroup.st_dev != root.st_dev)
		return false;
	target->cgroup_controller = is_v1 ? controller_of(mount) : -1;
	if (is_v1 && target->cgroup_controller < 0)
		return false;
	target->kind = TARGET_CGROUP;
	target->cgroup_id = cgroup.st_ino;
	target->cgroup_path = g_strdup(path);
	return true;
}

bool target_set_cgroup(struct target *target, const char *path, GError **error)
{
	FILE *mounts = setmntent("/proc/mounts", "re");
	bool found = false;

	for (struct mntent *mount; !found && mounts && (mount = getmntent(mounts));) {
		g_autofree char *below = g_build_filename(mount->mnt_dir, path, NULL);

		found = take_cgroup(target, path, mount) ||
			(strcmp(mount->mnt_type, "cgroup2") == 0 &&
			 take_cgroup(target, below, mount));
	}
	if (mounts)
		endmntent(mounts);
	return found ||
	       fail(error, "%s is no cgroup that we can follow; name a folder under /sys/fs/cgroup",
		    path);
}

bool target_has_ended(struct target *target)
{
	if (target->kind == TARGET_CGROUP)
		return access(target->cgroup_path, F_OK) != 0;
	while (target->pidfds->len &&
	       process_has_ended(target, g_array_index(target->pidfds, int, 0)))
		g_array_remove_index_fast(target->pidfds, 0);
	return target->kind == TARGET_PIDS && !target->pidfds->len;
}

int target_end_fd(const struct target *target)
{
	return target->pidfds->len && !target->has_folders ? g_array_index(target->pidfds, int, 0)
							   : -1;
}
