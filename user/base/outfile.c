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

/* A link or pipe that another user has put there is replaced, like any file. */
static bool is_stream(const char *path)
{
	struct stat link, target;

	return lstat(path, &link) == 0 && stat(path, &target) == 0 && is_ours(&link) &&
	       is_ours(&target) && (S_ISCHR(target.st_mode) || S_ISFIFO(target.st_mode));
}

/* A file that has no name until it is complete leaves nothing behind when we are killed. */
static int open_nameless(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);

	if (access("/proc/self/fd", F_OK)) /* the only way to give it a name */
		return -1;
	return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
}

/* A link cannot replace a file, so where there is one the name is a temporary one. */
static bool give_name(struct outfile *file)
{
	g_autofree char *source = g_strdup_printf("/proc/self/fd/%d", fileno(file->stream));

	if (linkat(AT_FDCWD, source, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0)
		return true;
	while (errno == EEXIST) {
		g_autofree char *name = g_strdup_printf("%s.%06x", file->path, g_random_int() >> 8);

		if (linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0) {
			file->temporary = g_steal_pointer(&name);
			return true;
		}
	}
	return false;
}

bool outfile_replace(struct outfile *file, const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return fail_to_write(path, EISDIR, error);
	g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);

	if (access(temporary, F_OK) && errno == ENAMETOOLONG)
		return fail_to_write(path, ENAMETOOLONG, error);
	int fd = open_nameless(path);
	bool nameless = fd >= 0;

	if (!nameless) /* as on NFS */
		fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);
	if (fd < 0)
		return fail_to_write(path, errno, error);
	invoker_give(fd);
	*file = (struct outfile){ fdopen(fd, "w"), g_strdup(path),
				  nameless ? NULL : g_steal_pointer(&temporary), nameless };
	return true;
}

bool outfile_open(struct outfile *file, const char *path, GError **error)
{
	if (!is_stream(path))
		return outfile_replace(file, path, error);
	int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return fail_to_write(path, errno, error);
	*file = (struct outfile){ fdopen(fd, "w"), .path = g_strdup(path) };
	return true;
}

bool outfile_check(const char *path, size_t least_bytes, GError **error)
{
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
		   (file->temporary && rename(file->temporary, file->path))))
		ok = fail_to_write(file->path, errno, error);
	if (ok)
		g_clear_pointer(&file->temporary, g_free);
	outfile_abandon(file);
	return ok;
}

void outfile_abandon(struct outfile *file)
{
	if (file->temporary)
		unlink(file->temporary);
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
