#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "recording/connection.h"
#include "recording/vfs.h"

#define MAX_REASON_BYTES 200
#define BUSY_WAIT_MS 2000
#define LOG_HEADER_BYTES 32

/* SQLite's readers lock these bytes, to keep a writer from taking the log away. */
#define READERS_FIRST_BYTE 0x40000002
#define READERS_BYTES 510

/* Nine years: a few times the length of a window still fits in 64 bits. */
#define MAX_RUN_NS (INT64_C(1) << 58)

void reader_reject(struct reader *reader, const char *why)
{
	/* SQLite's messages quote the file. */
	g_autofree char *clean = text_clean(why, MAX_REASON_BYTES);

	if (!reader->error)
		fail(&reader->error, "cannot read %s: %s; copy it again in full, or record anew",
		     reader->path, clean);
}

bool reader_check(const struct reader *reader, GError **error)
{
	if (reader->error)
		g_propagate_error(error, g_error_copy(reader->error));
	return !reader->error;
}

static void read_run(struct reader *reader)
{
	struct run *run = &reader->run;

	rows_each(run, row, reader) {
		*run = *row;
		break;
	}
	if (run->frequency_hz <= 0 || run->frequency_hz > NS_PER_S || run->window_ns <= 0 ||
	    run->end_ns < run->start_ns || run->end_ns - run->start_ns > MAX_RUN_NS ||
	    run->start_ns < run->origin_ns) {
		reader_reject(reader, "it does not say how it was made");
		return;
	}
	reader->whole_start_ns = run->start_ns;
	reader->whole_end_ns = run->end_ns;
	/* The same rule as v_run's, which we do not run: a view can be any query at all. */
	reader->windowed =
		strcmp(run->step_option, "none") != 0 &&
		!connection_ask(reader, "SELECT max(named) FROM sites") &&
		connection_ask(reader,
			       "SELECT count(*) FROM (SELECT 1 FROM steps LIMIT " G_STRINGIFY(
				       MIN_BARRIER_STEPS) ")") < MIN_BARRIER_STEPS;
}

static bool check_format(struct reader *reader, GError **error)
{
	int64_t application = connection_ask(reader, "PRAGMA application_id");
	/* Asked now, since the next query resets it. */
	bool is_database = sqlite3_errcode(reader->connection->db) != SQLITE_NOTADB;
	int64_t version = reader->format = connection_ask(reader, "PRAGMA user_version");

	if (reader->error && is_database)
		return reader_check(reader, error);
	if (application != RECORDING_APPLICATION_ID)
		return fail(error, "%s is not a recording; make one with cprof-bpf -o FILE.cprof",
			    reader->path);
	return version <= RECORDING_FORMAT_VERSION ||
	       fail(error,
		    "%s has format %" PRId64
		    ", from a later release, and this one reads up to format %d; upgrade cprof-bpf",
		    reader->path, version, RECORDING_FORMAT_VERSION);
}

/* A recording's files, for as long as it takes to open it. */
struct files {
	const char *path;
	int fd;
	int log_fd;	       /* or -1 */
	const char *live_path; /* if someone may be writing them, the name to meet them by */
};

static void connect_to(struct connection *connection, const struct files *files)
{
	struct flock shared = { .l_type = F_RDLCK,
				.l_start = READERS_FIRST_BYTE,
				.l_len = READERS_BYTES };

	connection->fd = fcntl(files->fd, F_DUPFD_CLOEXEC, 0);
	connection->log_fd = fcntl(files->log_fd, F_DUPFD_CLOEXEC, 0);
	if (files->live_path) {
		/* SQLite's own lock is lost as soon as any thread closes the file. */
		fcntl(connection->fd, F_OFD_SETLK, &shared);
		sqlite3_open_v2(files->live_path, &connection->db,
				SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
		sqlite3_busy_timeout(connection->db, BUSY_WAIT_MS);
	} else {
		vfs_open_to_read(connection->fd, connection->log_fd, &connection->db);
	}
	connection_guard(connection);
	sqlite3_exec(connection->db, "BEGIN", NULL, NULL, NULL);
}

static struct reader *open_files(const struct files *files, GError **error)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->path = g_strdup(files->path);
	reader->connection = g_new0(struct connection, 1);
	reader->texts = g_string_chunk_new(256);
	fstat(files->fd, &reader->file);
	connect_to(reader->connection, files);
	if (check_format(reader, error)) {
		reader->size_bytes = connection_ask(reader, "PRAGMA page_count") *
				     connection_ask(reader, "PRAGMA page_size");
		read_run(reader);
		if (reader_check(reader, error))
			return reader;
	}
	reader_close(reader);
	return NULL;
}

/*
 * A log says nothing of whose it is, and may be left from another run that had the same name. But
 * every commit writes the run's row, so it is ours if the run is the same with it as without.
 */
static struct reader *open_with_own_log(const struct files *files, GError **error)
{
	struct files alone = { .path = files->path, .fd = files->fd, .log_fd = -1 };
	struct stat log;

	/* A live log counts even while it is empty: only through it do we hold back the writer. */
	if (fstat(files->log_fd, &log) || !S_ISREG(log.st_mode) ||
	    (log.st_size <= LOG_HEADER_BYTES && !files->live_path))
		return open_files(&alone, error);
	struct reader *without = open_files(&alone, NULL);
	struct reader *with = open_files(files, without ? NULL : error);

	if (!without)
		return with;
	bool is_own = with && g_str_equal(with->run.id, without->run.id) &&
		      with->run.end_ns >= without->run.end_ns;

	if (with)
		reader_close(is_own ? without : with);
	return is_own ? with : without;
}

/* By a run of any release, or by another program that uses SQLite. */
static bool is_in_use(int fd)
{
	struct flock any = { .l_type = F_WRLCK };

	return fcntl(fd, F_OFD_GETLK, &any) == 0 && any.l_type != F_UNLCK;
}

static int open_to_read(const char *path)
{
	return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

struct reader *reader_open(const char *path, GError **error)
{
	g_autofree char *absolute = realpath(path, NULL);

	if (absolute && !g_file_test(absolute, G_FILE_TEST_IS_REGULAR)) {
		fail(error, "%s is not a recording; name a file made with -o FILE.cprof", path);
		return NULL;
	}
	auto_close int fd = absolute ? open_to_read(absolute) : -1;

	if (fd < 0) {
		fail(error, "cannot open %s: %s; check the name, and who may read it", path,
		     g_strerror(errno));
		return NULL;
	}
	g_autofree char *log = g_strconcat(absolute, "-wal", NULL);
	auto_close int log_fd = g_file_test(log, G_FILE_TEST_IS_REGULAR) ? open_to_read(log) : -1;

	return open_with_own_log(&(struct files){ .path = path,
						  .fd = fd,
						  .log_fd = log_fd,
						  .live_path = is_in_use(fd) ? absolute : NULL },
				 error);
}

struct reader *reader_open_file(const struct recording_file *file, GError **error)
{
	return open_files(
		&(struct files){ .path = file->path, .fd = file->fd, .log_fd = file->log_fd },
		error);
}

void reader_close(struct reader *reader)
{
	sqlite3_close(reader->connection->db);
	close_fd(&reader->connection->log_fd);
	close_fd(&reader->connection->fd);
	for (enum table_id id = 0; id < TABLE_COUNT; id++)
		g_free(reader->connection->queries[id]);
	g_free(reader->connection);
	g_string_chunk_free(reader->texts);
	g_clear_error(&reader->error);
	g_free(reader->path);
	g_free(reader);
}
