#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/invoker.h"

static bool fail_to_write(const char *path, int cause, GError **error)
{
	const char *remedy = cause == ENOENT ? "create its folder first"
			     : cause == ENOSPC || cause == EDQUOT
				     ? "free some space, or name another place"
				     : "name another place";

	return fail(error, "cannot write %s: %s; %s", path, g_strerror(cause), remedy);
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

bool outfile_replace(struct outfile *file, const char *path, GError **error)
{
	if (g_file_test(path, G_FILE_TEST_IS_DIR))
		return fail_to_write(path, EISDIR, error);
	g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
	int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, 0666);

	if (fd < 0)
		return fail_to_write(path, errno, error);
	invoker_give(fd);
	*file = (struct outfile){ fdopen(fd, "w"), g_strdup(path), g_steal_pointer(&temporary) };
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

bool outfile_check(const char *path, GError **error)
{
	struct outfile file = { 0 };

	if (is_stream(path))
		return true;
	if (!outfile_open(&file, path, error))
		return false;
	outfile_abandon(&file);
	return true;
}

bool stream_finish(FILE *stream, const char *name, GError **error)
{
	if (fflush(stream) == 0 && !ferror(stream))
		return true;
	return errno == EPIPE || fail_to_write(name, errno, error);
}

bool outfile_commit(struct outfile *file, GError **error)
{
	bool ok = stream_finish(file->stream, file->path, error);

	if (ok && file->temporary && rename(file->temporary, file->path))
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
