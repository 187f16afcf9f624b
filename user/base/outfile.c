#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/invoker.h"

static const char *remedy_for(int cause)
{
	switch (cause) {
	case ENOENT:
		return "create its folder first";
	case ENOSPC:
	case EDQUOT:
		return "free some space, or name another place";
	case EMFILE:
		return "raise the limit with ulimit -n";
	case EFBIG:
		return "raise the limit with ulimit -f";
	default:
		return "name another place";
	}
}

bool fail_to_write(const char *path, int cause, GError **error)
{
	return fail(error, "cannot write %s: %s; %s", path, g_strerror(cause), remedy_for(cause));
}

static bool is_ours(const struct stat *status)
{
	uid_t uid;
	gid_t gid;

	return status->st_uid == 0 || status->st_uid == geteuid() ||
	       (invoker_ids(&uid, &gid) && status->st_uid == uid);
}

/* By their paths: the descriptors of the folders that are held. */
static GHashTable *held_folders;
static GMutex held_lock;

/* A descriptor of the caller's own, or -1. */
static int open_folder(const char *path, bool holds)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&held_lock);
	g_autofree char *folder = g_path_get_dirname(path);
	void *held;

	held_folders = held_folders ?: g_hash_table_new(g_str_hash, g_str_equal);
	if (g_hash_table_lookup_extended(held_folders, folder, NULL, &held))
		return fcntl(GPOINTER_TO_INT(held), F_DUPFD_CLOEXEC, 0);
	int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || !holds)
		return fd;
	g_hash_table_insert(held_folders, g_steal_pointer(&folder), GINT_TO_POINTER(fd));
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

int outfile_folder(const char *path)
{
	return open_folder(path, false);
}

static bool begin(struct outfile *file, const char *path, GError **error)
{
	int folder_fd = open_folder(path, false);

	if (folder_fd < 0) {
		fail_to_write(path, errno, error);
		return false;
	}
	*file = (struct outfile){ .path = g_strdup(path),
				  .folder_fd = folder_fd,
				  .name = g_path_get_basename(path) };
	return true;
}

static bool give_up(struct outfile *file, int cause, GError **error)
{
	fail_to_write(file->path, cause, error);
	outfile_abandon(file);
	return false;
}

/* A link or pipe that another user has put there is replaced, like any file. */
static bool is_stream(const char *path)
{
	auto_close int folder_fd = open_folder(path, false);
	g_autofree char *name = g_path_get_basename(path);
	struct stat link, target;

	return fstatat(folder_fd, name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstatat(folder_fd, name, &target, 0) == 0 && is_ours(&link) && is_ours(&target) &&
	       (S_ISCHR(target.st_mode) || S_ISFIFO(target.st_mode));
}

static char *temporary_name(const struct outfile *file)
{
	return g_strdup_printf("%s.%06x", file->name, g_random_int() >> 8);
}

/* A file that has no name until it is complete leaves nothing behind when we are killed. */
static int create(struct outfile *file)
{
	/* Only /proc can give it a name, and NFS has no such files. */
	int fd = access("/proc/self/fd", F_OK)
			 ? -1
			 : openat(file->folder_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);

	file->nameless = fd >= 0;
	for (errno = EEXIST; fd < 0 && errno == EEXIST;) {
		g_autofree char *name = temporary_name(file);

		fd = openat(file->folder_fd, name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		file->temporary = fd < 0 ? NULL : g_steal_pointer(&name);
	}
	return fd;
}

/* A link cannot replace a file, so where there is one the name is a temporary one. */
static bool give_name(struct outfile *file)
{
	g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));

	if (linkat(AT_FDCWD, source, file->folder_fd, file->name, AT_SYMLINK_FOLLOW) == 0)
		return true;
	while (errno == EEXIST) {
		g_autofree char *name = temporary_name(file);

		if (linkat(AT_FDCWD, source, file->folder_fd, name, AT_SYMLINK_FOLLOW) == 0) {
			file->temporary = g_steal_pointer(&name);
			return true;
		}
	}
	return false;
}

bool outfile_replace(struct outfile *file, const char *path, GError **error)
{
	struct stat status;

	if (!begin(file, path, error))
		return false;
	g_autofree char *longest = temporary_name(file);

	if (g_str_has_suffix(path, "/") ||
	    (fstatat(file->folder_fd, file->name, &status, 0) == 0 && S_ISDIR(status.st_mode)))
		return give_up(file, EISDIR, error);
	int fd = fstatat(file->folder_fd, longest, &status, 0) && errno == ENAMETOOLONG
			 ? -1
			 : create(file);

	if (fd < 0)
		return give_up(file, errno, error);
	invoker_give(fd);
	file->stream = fdopen(fd, "w");
	return true;
}

bool outfile_open(struct outfile *file, const char *path, GError **error)
{
	if (!is_stream(path))
		return outfile_replace(file, path, error);
	if (!begin(file, path, error))
		return false;
	int fd = openat(file->folder_fd, file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return give_up(file, errno, error);
	file->stream = fdopen(fd, "w");
	return true;
}

bool outfile_check(const char *path, size_t least_bytes, GError **error)
{
	G_GNUC_UNUSED auto_close int held = open_folder(path, true);
	struct outfile file = { 0 };

	if (is_stream(path))
		return true;
	if (!outfile_replace(&file, path, error))
		return false;
	int cause = posix_fallocate(fileno(file.stream), 0, (off_t)least_bytes);

	outfile_abandon(&file);
	return (cause != ENOSPC && cause != EDQUOT && cause != EFBIG) ||
	       fail_to_write(path, cause, error);
}

void outfile_remove(const char *path)
{
	auto_close int folder_fd = open_folder(path, false);
	g_autofree char *name = g_path_get_basename(path);

	unlinkat(folder_fd, name, 0);
}

bool stream_has_lost_reader(FILE *stream)
{
	struct pollfd end = { .fd = fileno(stream) };

	return poll(&end, 1, 0) > 0 && (end.revents & (POLLERR | POLLHUP));
}

bool stream_takes_colour(FILE *stream)
{
	const char *no_colour = g_getenv("NO_COLOR");

	return isatty(fileno(stream)) && (!no_colour || !*no_colour);
}

bool stream_finish(FILE *stream, const char *name, GError **error)
{
	if (fflush(stream) == 0 && !ferror(stream))
		return true;
	/* The write that failed may lie far back, and its errno be gone. */
	int cause = errno;

	return cause == EPIPE || stream_has_lost_reader(stream) ||
	       fail_to_write(name, cause, error);
}

bool outfile_commit(struct outfile *file, GError **error)
{
	bool ok = stream_finish(file->stream, file->path, error);

	if (ok && ((file->nameless && !give_name(file)) ||
		   (file->temporary &&
		    renameat(file->folder_fd, file->temporary, file->folder_fd, file->name))))
		ok = fail_to_write(file->path, errno, error);
	if (ok)
		g_clear_pointer(&file->temporary, g_free);
	outfile_abandon(file);
	return ok;
}

void outfile_abandon(struct outfile *file)
{
	if (file->temporary)
		unlinkat(file->folder_fd, file->temporary, 0);
	if (file->name)
		close(file->folder_fd);
	g_clear_pointer(&file->name, g_free);
	g_clear_pointer(&file->stream, fclose);
	g_clear_pointer(&file->path, g_free);
	g_clear_pointer(&file->temporary, g_free);
}

int nameless_file(GError **error)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "cprof-bpf-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	else
		fd = memfd_create("cprof-bpf", MFD_CLOEXEC);
	if (fd < 0)
		fail(error,
		     "cannot make a temporary file: %s; raise the limits that ulimit -a shows",
		     g_strerror(errno));
	return fd;
}
