/*
 * SQLite's readers and writer find each other by name, so the files cannot be nameless, and a kill
 * leaves them behind. A run therefore holds a lock on its folder, which the kernel lets go of
 * however the run ends, and the next run removes the folders that nobody holds.
 */
#include "engine/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/invoker.h"
#include "recording/writer.h"

#define RANDOM_PART "XXXXXX"

static char *scratch_path;
static int scratch_fd = -1;

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* Safe in a signal handler. */
static void remove_folder(int fd, const char *path)
{
	_Alignas(struct dirent64) char entries[4096];
	ssize_t length;

	lseek(fd, 0, SEEK_SET);
	while ((length = getdents64(fd, entries, sizeof(entries))) > 0)
		for (ssize_t at = 0; at < length;
		     at += ((struct dirent64 *)(entries + at))->d_reclen)
			unlinkat(fd, ((struct dirent64 *)(entries + at))->d_name, 0);
	rmdir(path);
}

static void remove_if_abandoned(const char *path)
{
	auto_close int fd = open_folder(path);
	struct stat status;
	uid_t uid;
	gid_t gid;

	if (fd >= 0 && fstat(fd, &status) == 0 &&
	    (status.st_uid == geteuid() || (invoker_ids(&uid, &gid) && status.st_uid == uid)) &&
	    (status.st_mode & 0777) == 0700 && flock(fd, LOCK_EX | LOCK_NB) == 0)
		remove_folder(fd, path);
}

static void sweep(const char *prefix)
{
	g_autoptr(GDir) parent = g_dir_open(g_get_tmp_dir(), 0, NULL);

	for (const char *name; parent && (name = g_dir_read_name(parent));) {
		if (!g_str_has_prefix(name, prefix) ||
		    strlen(name) != strlen(prefix) + strlen(RANDOM_PART))
			continue;
		g_autofree char *path = g_build_filename(g_get_tmp_dir(), name, NULL);

		remove_if_abandoned(path);
	}
}

/* 0, or an errno. Another run may have `swept` the new folder away before we had its lock. */
static int make_and_hold(const char *prefix, bool *swept)
{
	g_autofree char *path = g_strconcat(g_get_tmp_dir(), "/", prefix, RANDOM_PART, NULL);

	*swept = false;
	if (!g_mkdtemp(path))
		return errno;
	int fd = open_folder(path), cause = errno;

	if (fd >= 0)
		flock(fd, LOCK_EX);
	*swept = access(path, F_OK) != 0;
	if (fd < 0 || *swept) {
		close_fd(&fd);
		rmdir(path);
		return *swept ? ENOENT : cause;
	}
	scratch_path = g_steal_pointer(&path);
	scratch_fd = fd;
	return 0;
}

static int try_room(void)
{
	auto_close int fd = openat(scratch_fd, "room", O_CREAT | O_WRONLY | O_CLOEXEC, 0600);
	int cause = fd < 0 ? errno : posix_fallocate(fd, 0, RECORDING_START_BYTES);

	unlinkat(scratch_fd, "room", 0);
	return cause == ENOSPC || cause == EDQUOT || cause == EFBIG ? cause : 0;
}

const char *scratch_folder(GError **error)
{
	if (scratch_path)
		return scratch_path;
	/* Hosts may share the folder above without seeing each other's locks. */
	g_autofree char *prefix =
		g_strdelimit(g_strdup_printf("cprof-bpf.%s.", g_get_host_name()), "/", '_');
	bool swept = true;
	int cause = 0;

	sweep(prefix);
	while (swept)
		cause = make_and_hold(prefix, &swept);
	cause = cause ? cause : try_room();
	if (!cause)
		return scratch_path;
	fail(error, "cannot keep a temporary recording in %s: %s; %s", g_get_tmp_dir(),
	     g_strerror(cause),
	     cause == EMFILE  ? "raise the limit with ulimit -n"
	     : cause == EFBIG ? "raise the limit with ulimit -f"
			      : "set TMPDIR, or record to -o FILE.cprof");
	return NULL;
}

void scratch_remove(void)
{
	if (scratch_fd >= 0)
		remove_folder(scratch_fd, scratch_path);
}

void scratch_give_to_invoker(void)
{
	invoker_give(scratch_fd);
}
