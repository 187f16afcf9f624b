/*
 * Two locks keep runs apart, and the kernel lets go of both however a run ends. One is on a byte of
 * the folder that stands for the name: it needs no file, so the old recording can stay until the
 * new run has begun. The other is on the file, and is seen under any name and from other hosts.
 */
#include "recording/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"

#define ENDING ".cprof"
#define LOG_ENDING "-wal"

/* SQLite locks other bytes, a gigabyte further on. */
#define WRITER_BYTE 0

/* Two runs that claim a name in the same instant both step back, for a random while. */
#define CLAIM_TRIES 8
#define MAX_STEP_BACK_US 5000

/* Enough for a few pages of log, in whole blocks of any file system. */
#define SPARE_BYTES (32 * KIB)

static int lock_byte(int fd, int command, short type, off_t byte)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1 };

	return fcntl(fd, command, &lock) ? -1 : lock.l_type;
}

static off_t byte_of_name(const char *name)
{
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, name, -1);

	digest[15] = '\0'; /* 60 bits */
	return g_ascii_strtoll(digest, NULL, 16);
}

/* A folder takes only shared locks, so ours is set first, and then we look for another. */
static bool claim_name(const struct recording_file *file)
{
	off_t byte = byte_of_name(file->name);

	for (int tries = 0; tries < CLAIM_TRIES; tries++) {
		if (lock_byte(file->folder_fd, F_OFD_SETLK, F_RDLCK, byte) <
			    0 || /* it has no locks */
		    lock_byte(file->folder_fd, F_OFD_GETLK, F_WRLCK, byte) != F_RDLCK)
			return true;
		lock_byte(file->folder_fd, F_OFD_SETLK, F_UNLCK, byte);
		g_usleep(g_random_int_range(0, MAX_STEP_BACK_US));
	}
	return false;
}

static int open_beside(const struct recording_file *file, const char *ending, int flags)
{
	g_autofree char *name = g_strconcat(file->name, ending, NULL);
	struct stat status;

	if (fstatat(file->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !S_ISREG(status.st_mode))
		return -1;
	return openat(file->folder_fd, name,
		      flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool is_being_written(const struct recording_file *file)
{
	auto_close int fd = open_beside(file, "", O_RDONLY);

	return lock_byte(fd, F_OFD_GETLK, F_RDLCK, WRITER_BYTE) == F_WRLCK;
}

static bool fail_as_taken(const struct recording_file *file, GError **error)
{
	return fail(error,
		    "another run is recording to %s; wait for it, or give each run a file of its "
		    "own, as with %%h or %%p in the name",
		    file->path);
}

struct recording_file *recording_file_claim(const char *path, GError **error)
{
	g_autoptr(recording_file_t) file = g_atomic_rc_box_new(struct recording_file);
	auto_close int folder_fd = outfile_folder(path);

	*file = (struct recording_file){ .path = g_strdup(path),
					 .name = g_path_get_basename(path),
					 .fd = -1,
					 .log_fd = -1,
					 .spare_fd = -1 };
	file->folder_fd =
		folder_fd < 0 ? -1 : openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder_fd >= 0 && file->folder_fd < 0 &&
	    errno == EACCES) /* one may write where one may not list */
		file->folder_fd = fcntl(folder_fd, F_DUPFD_CLOEXEC, 0);
	if (file->folder_fd < 0)
		fail_to_write(path, errno, error);
	else if (!claim_name(file) || is_being_written(file))
		fail_as_taken(file, error);
	else
		return g_steal_pointer(&file);
	return NULL;
}

struct recording_file *recording_file_acquire(struct recording_file *file)
{
	return g_atomic_rc_box_acquire(file);
}

static void clear_file(void *pointer)
{
	struct recording_file *file = pointer;

	close_fd(&file->spare_fd);
	close_fd(&file->log_fd);
	close_fd(&file->fd);
	close_fd(&file->folder_fd);
	g_free(file->name);
	g_free(file->path);
}

void recording_file_release(struct recording_file *file)
{
	g_atomic_rc_box_release_full(file, clear_file);
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool recording_file_create(struct recording_file *file, const void *image, size_t bytes,
			   GError **error)
{
	static const char *const endings[] = { LOG_ENDING, "-shm", "-journal", CACHE_ENDING,
					       CHARTS_ENDING };
	struct outfile out = { 0 }; /* SQLite gives its side files the same owner */
	struct stat written, opened;

	if (is_being_written(file)) /* since the claim, by another host */
		return fail_as_taken(file, error);
	if (!outfile_replace(&out, file->path, error))
		return false;
	fwrite(image, 1, bytes, out.stream);
	fstat(fileno(out.stream), &written);
	if (!stream_finish(out.stream, file->path, error)) {
		outfile_abandon(&out);
		return false;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *stale = g_strconcat(file->name, endings[i], NULL);

		unlinkat(file->folder_fd, stale, 0);
	}
	if (!outfile_commit(&out, error))
		return false;
	file->fd = open_beside(file, "", O_RDWR);
	if (file->fd < 0)
		return fail_to_write(file->path, errno, error);
	if (fstat(file->fd, &opened) || !is_same_file(&written, &opened))
		return fail_as_taken(file, error);
	lock_byte(file->fd, F_OFD_SETLK, F_WRLCK, WRITER_BYTE);
	return true;
}

char *recording_file_address(const struct recording_file *file)
{
	g_autofree char *held = g_strdup_printf("/proc/self/fd/%d", file->folder_fd);

	/* The /proc of another PID namespace does not know us. */
	return access(held, F_OK) ? g_canonicalize_filename(file->path, NULL)
				  : g_build_filename(held, file->name, NULL);
}

void recording_file_hold_log(struct recording_file *file)
{
	file->log_fd = open_beside(file, LOG_ENDING, O_RDONLY);
	file->spare_fd = openat(file->folder_fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (file->spare_fd >= 0)
		fallocate(file->spare_fd, 0, 0, SPARE_BYTES);
}

void recording_file_free_spare(struct recording_file *file)
{
	close_fd(&file->spare_fd);
	file->spare_fd = -1;
}

static bool is_at(int fd, const char *path)
{
	struct stat held, named;

	return path && fstat(fd, &held) == 0 && stat(path, &named) == 0 &&
	       is_same_file(&held, &named);
}

static char *path_of(int fd)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
	g_autofree char *path = g_file_read_link(link, NULL);

	return is_at(fd, path) ? g_steal_pointer(&path) : NULL;
}

static bool save_as(int fd, const char *path, GError **error)
{
	struct outfile out = { 0 };
	off_t done = 0;
	ssize_t bytes;

	if (!outfile_replace(&out, path, error))
		return false;
	while ((bytes = sendfile(fileno(out.stream), fd, &done, 64 * MIB)) > 0)
		continue;
	if (bytes == 0)
		return outfile_commit(&out, error);
	fail_to_write(path, errno, error);
	outfile_abandon(&out);
	return false;
}

/* What has taken its name is not ours to replace. */
static char *free_name(const char *path)
{
	int stem = (int)(strlen(path) - (g_str_has_suffix(path, ENDING) ? strlen(ENDING) : 0));
	char *name = g_strdup(path);
	struct stat status;

	for (int number = 1; lstat(name, &status) == 0; number++) {
		g_free(name);
		name = g_strdup_printf("%.*s.%d" ENDING, stem, path, number);
	}
	return name;
}

/* Where a reader or a full disk has kept the log from being merged, it must stay with the file. */
static void bring_log(const struct recording_file *file, const char *path)
{
	g_autofree char *from = path_of(file->log_fd);
	g_autofree char *to = g_strconcat(path, LOG_ENDING, NULL);

	if (from && !is_at(file->log_fd, to) && rename(from, to))
		save_as(file->log_fd, to, NULL);
}

/* The name that it has now, or that we could give it; or NULL. */
static char *find_or_save(const struct recording_file *file)
{
	g_autoptr(GError) error = NULL;
	char *path = path_of(file->fd);

	if (path) {
		warn_once("%s was renamed during the run; the recording is %s", file->path, path);
		return path;
	}
	path = free_name(file->path);
	if (save_as(file->fd, path, &error)) {
		warn_once("%s was deleted or replaced during the run; the recording is saved again "
			  "as %s",
			  file->path, path);
		return path;
	}
	warn_once("%s was deleted or replaced during the run, and only its report is left: %s",
		  file->path, error->message);
	g_free(path);
	return NULL;
}

void recording_file_follow(struct recording_file *file)
{
	char *path = is_at(file->fd, file->path) ? NULL : find_or_save(file);

	if (!path)
		return;
	bring_log(file, path);
	g_free(file->path);
	file->path = path;
}
