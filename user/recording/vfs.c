#include "recording/vfs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/base.h"

#define FOR_WRITING "cprof-write"
#define FOR_READING "cprof-read"
#define UNUSED G_GNUC_UNUSED

struct open_file {
	sqlite3_file base;
	int fd;
};

static int keep_path(UNUSED sqlite3_vfs *vfs, const char *path, int room, char *full)
{
	return g_strlcpy(full, path, room) < (size_t)room ? SQLITE_OK : SQLITE_CANTOPEN;
}

static int keep_path_unless_link(sqlite3_vfs *vfs, const char *path, int room, char *full)
{
	return g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? SQLITE_CANTOPEN
							 : keep_path(vfs, path, room, full);
}

static int read_bytes(sqlite3_file *file, void *bytes, int count, sqlite3_int64 offset)
{
	ssize_t got;

	while ((got = pread(((struct open_file *)file)->fd, bytes, count, offset)) < 0)
		if (errno != EINTR)
			return SQLITE_IOERR_READ;
	memset((char *)bytes + got, 0, count - got);
	return got == count ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int measure(sqlite3_file *file, sqlite3_int64 *bytes)
{
	struct stat status;

	if (fstat(((struct open_file *)file)->fd, &status))
		return SQLITE_IOERR_FSTAT;
	*bytes = status.st_size;
	return SQLITE_OK;
}

static int refuse_write(UNUSED sqlite3_file *file, UNUSED const void *bytes, UNUSED int count,
			UNUSED sqlite3_int64 offset)
{
	return SQLITE_READONLY;
}

static int refuse_truncate(UNUSED sqlite3_file *file, UNUSED sqlite3_int64 bytes)
{
	return SQLITE_READONLY;
}

/* Zero is success, and also no special traits. */
static int give_zero(UNUSED sqlite3_file *file)
{
	return 0;
}

static int accept_level(UNUSED sqlite3_file *file, UNUSED int level)
{
	return SQLITE_OK;
}

static int see_no_writer(UNUSED sqlite3_file *file, int *reserved)
{
	*reserved = false;
	return SQLITE_OK;
}

static int know_no_control(UNUSED sqlite3_file *file, UNUSED int control, UNUSED void *argument)
{
	return SQLITE_NOTFOUND;
}

static const sqlite3_io_methods read_only_methods = {
	.iVersion = 1,
	.xClose = give_zero,
	.xRead = read_bytes,
	.xWrite = refuse_write,
	.xTruncate = refuse_truncate,
	.xSync = accept_level,
	.xFileSize = measure,
	.xLock = accept_level,
	.xUnlock = accept_level,
	.xCheckReservedLock = see_no_writer,
	.xFileControl = know_no_control,
	.xSectorSize = give_zero,
	.xDeviceCharacteristics = give_zero,
};

static int open_by_fd(UNUSED sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
		      int *granted)
{
	sqlite3_vfs *usual = sqlite3_vfs_find(NULL);

	if (!name) /* a temporary file of SQLite's own, to sort in */
		return usual->xOpen(usual, name, file, flags, granted);
	const char *which = flags & SQLITE_OPEN_MAIN_DB ? "fd"
			    : flags & SQLITE_OPEN_WAL	? "log"
							: "";
	int fd = (int)sqlite3_uri_int64(name, which, -1);

	*(struct open_file *)file =
		(struct open_file){ .base.pMethods = fd < 0 ? NULL : &read_only_methods, .fd = fd };
	if (granted)
		*granted = SQLITE_OPEN_READONLY;
	return fd < 0 ? SQLITE_CANTOPEN : SQLITE_OK;
}

/* So a log is opened only if the file's own header asks for one. */
static int see_no_file(UNUSED sqlite3_vfs *vfs, UNUSED const char *name, UNUSED int flags,
		       int *found)
{
	*found = false;
	return SQLITE_OK;
}

static int delete_nothing(UNUSED sqlite3_vfs *vfs, UNUSED const char *name, UNUSED int sync)
{
	return SQLITE_OK;
}

static void *register_both(UNUSED void *nothing)
{
	static sqlite3_vfs writing, reading;

	/* The statistics take a lock at each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	writing = reading = *sqlite3_vfs_find(NULL);
	writing.zName = FOR_WRITING;
	writing.xFullPathname = keep_path_unless_link;
	reading.zName = FOR_READING;
	reading.xFullPathname = keep_path;
	reading.xOpen = open_by_fd;
	reading.xAccess = see_no_file;
	reading.xDelete = delete_nothing;
	sqlite3_vfs_register(&writing, false);
	sqlite3_vfs_register(&reading, false);
	return NULL;
}

static int open_with(const char *vfs, const char *name, int flags, sqlite3 **db)
{
	static GOnce once = G_ONCE_INIT;

	g_once(&once, register_both, NULL);
	return sqlite3_open_v2(name, db, flags | SQLITE_OPEN_NOMUTEX, vfs);
}

int vfs_open_to_write(const char *path, sqlite3 **db)
{
	return open_with(FOR_WRITING, path, SQLITE_OPEN_READWRITE, db);
}

int vfs_open_to_read(int fd, int log_fd, sqlite3 **db)
{
	g_autofree char *uri =
		g_strdup_printf("file:recording?fd=%d&log=%d&immutable=%d", fd, log_fd, log_fd < 0);
	int result = open_with(FOR_READING, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, db);

	/* A connection that shares the file with nobody keeps the log's index in its own memory. */
	return result ? result
		      : sqlite3_exec(*db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
}
