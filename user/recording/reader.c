#include "recording/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "recording/connection.h"

#define MAX_REASON_BYTES 200
#define BUSY_WAIT_MS 2000
#define LOG_HEADER_BYTES 32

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
	int64_t version = reader->connection->format =
		connection_ask(reader, "PRAGMA user_version");

	if (reader->error && is_database)
		return reader_check(reader, error);
	if (application != RECORDING_APPLICATION_ID)
		return fail(error, "%s is not a recording; make one with cprof-bpf -o FILE.cprof",
			    reader->path);
	return version <= RECORDING_FORMAT_VERSION ||
	       fail(error, "%s has format %" PRId64 ", from a later release; upgrade cprof-bpf",
		    reader->path, version);
}

/*
 * With no log beside it, nobody is writing it, and we need not create files to read it. A kill can
 * also leave a log that is empty or has no index. That adds nothing, and only a writer can open it.
 */
static bool has_log(const char *path)
{
	g_autofree char *log = g_strconcat(path, "-wal", NULL);
	g_autofree char *index = g_strconcat(path, "-shm", NULL);
	g_autofree char *folder = g_path_get_dirname(path);
	struct stat status;

	return stat(log, &status) == 0 && status.st_size > LOG_HEADER_BYTES &&
	       (access(index, F_OK) == 0 || access(folder, W_OK) == 0);
}

static bool connect_to(struct reader *reader, GError **error)
{
	g_autofree char *absolute = realpath(reader->path, NULL);

	if (!absolute || stat(absolute, &reader->file) || access(absolute, R_OK))
		return fail(error, "cannot open %s: %s; check the name, and who may read it",
			    reader->path, g_strerror(errno));
	if (!S_ISREG(reader->file.st_mode))
		return fail(error, "%s is not a recording; name a file made with -o FILE.cprof",
			    reader->path);
	g_autofree char *escaped = g_uri_escape_string(absolute, "/", false);
	g_autofree char *uri =
		g_strconcat("file:", escaped, has_log(absolute) ? "" : "?immutable=1", NULL);

	sqlite3_open_v2(uri, &reader->connection->db,
			SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
	connection_guard(reader->connection);
	sqlite3_busy_timeout(reader->connection->db, BUSY_WAIT_MS);
	sqlite3_exec(reader->connection->db, "BEGIN", NULL, NULL, NULL);
	return true;
}

struct reader *reader_open(const char *path, GError **error)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->path = g_strdup(path);
	reader->connection = g_new0(struct connection, 1);
	reader->texts = g_string_chunk_new(256);
	if (connect_to(reader, error) && check_format(reader, error)) {
		reader->size_bytes = connection_ask(reader, "PRAGMA page_count") *
				     connection_ask(reader, "PRAGMA page_size");
		read_run(reader);
		if (reader_check(reader, error))
			return reader;
	}
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	sqlite3_close(reader->connection->db);
	for (enum table_id id = 0; id < TABLE_COUNT; id++)
		g_free(reader->connection->queries[id]);
	g_free(reader->connection);
	g_string_chunk_free(reader->texts);
	g_clear_error(&reader->error);
	g_free(reader->path);
	g_free(reader);
}
