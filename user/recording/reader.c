#include "recording/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "recording/schema.h"

#define MAX_TEXT_BYTES 16384
#define MAX_REASON_BYTES 200
#define MAX_CPU 65535
#define BUSY_WAIT_MS 2000
#define LOG_HEADER_BYTES 32

/* Nine years: a few times the length of a window still fits in 64 bits. */
#define MAX_RUN_NS (INT64_C(1) << 58)

/* Above the longest command line. A damaged row can claim a gigabyte. */
#define MAX_ROW_BYTES (16 * MIB)

/*
 * Damaged pages can lead to the same rows over and over, for years. Our queries take about one of
 * SQLite's instructions for a byte that they read, and are allowed sixteen.
 */
#define INSTRUCTIONS_PER_ROUND 65536
#define BYTES_PER_ROUND 4096
#define SPARE_ROUNDS 4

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

void rows_restart(struct rows *rows, int64_t first, int64_t second)
{
	sqlite3_reset(rows->statement);
	if (sqlite3_bind_parameter_count(rows->statement) >= 1)
		sqlite3_bind_int64(rows->statement, 1, first);
	if (sqlite3_bind_parameter_count(rows->statement) >= 2)
		sqlite3_bind_int64(rows->statement, 2, second);
}

struct rows rows_query(struct reader *reader, const char *sql, int64_t first, int64_t second)
{
	struct rows rows = { reader,
			     .rounds_left = SPARE_ROUNDS + reader->size_bytes / BYTES_PER_ROUND };

	reader->rounds_left = rows.rounds_left;
	if (sqlite3_prepare_v2(reader->db, sql, -1, &rows.statement, NULL) != SQLITE_OK)
		reader_reject(reader, sqlite3_errmsg(reader->db));
	rows_restart(&rows, first, second);
	return rows;
}

static int is_endless(void *reader)
{
	return --((struct reader *)reader)->rounds_left < 0;
}

bool rows_next(struct rows *rows)
{
	struct reader *reader = rows->reader;

	reader->rounds_left = rows->rounds_left;
	int result = reader->error ? SQLITE_DONE : sqlite3_step(rows->statement);

	rows->rounds_left = reader->rounds_left;
	if (result == SQLITE_INTERRUPT)
		reader_reject(reader, "it gives more rows than it has room for");
	else if (result != SQLITE_ROW && result != SQLITE_DONE)
		reader_reject(reader, sqlite3_errmsg(reader->db));
	return result == SQLITE_ROW;
}

void rows_end(struct rows *rows)
{
	sqlite3_finalize(rows->statement);
	rows->statement = NULL;
}

int64_t row_number(const struct rows *row, int column)
{
	int64_t number = sqlite3_column_int64(row->statement, column);

	return CLAMP(number, -1, INT64_MAX / 4);
}

int64_t row_amount(const struct rows *row, int column)
{
	int64_t amount = sqlite3_column_int64(row->statement, column);

	return CLAMP(amount, 0, INT64_MAX / 64);
}

int64_t row_span_ns(const struct rows *row, int column)
{
	int64_t span_ns = row_amount(row, column);

	return MIN(span_ns, INT64_C(1) << 48);
}

const char *row_text(const struct rows *row, int column, GStringChunk *texts)
{
	const char *text = (const char *)sqlite3_column_text(row->statement, column);
	g_autofree char *clean = text_clean(text ? text : "", MAX_TEXT_BYTES);

	return g_string_chunk_insert_const(texts, clean);
}

int row_choice(const struct rows *row, int column, const char *const *names, int count)
{
	const char *text = (const char *)sqlite3_column_text(row->statement, column);

	while (count-- && g_strcmp0(text, names[count]) != 0)
		continue;
	return count;
}

void row_parts(const struct rows *row, int column, int64_t *part_ns)
{
	for (int part = 0; part < PART_COUNT; part++)
		part_ns[part] = row_span_ns(row, column + part);
}

struct sample_row row_sample(const struct rows *row)
{
	const struct reader *reader = row->reader;
	int64_t time_ns = row_number(row, 0), cpu = row_amount(row, 2), state = row_amount(row, 5);

	return (struct sample_row){
		.time_ns = time_ns,
		.thread = row_number(row, 1),
		.cpu = MIN(cpu, MAX_CPU),
		.round = row_number(row, 3),
		.stack = row_number(row, 4),
		.state = MIN(state, THREAD_BLOCKED),
		.weight = row_amount(row, 6),
		.dealt = row_number(row, 7),
		.whole = row_number(row, 8),
		.waiting = row_number(row, 9),
		.fragment = row_number(row, 11),
		.step = reader->windowed ? window_at(&reader->run, time_ns) : row_number(row, 10),
	};
}

static int64_t single_number(struct reader *reader, const char *sql)
{
	rows_each(row, reader, sql, 0, 0)
		return row_number(&row, 0);
	return 0;
}

static void read_run(struct reader *reader)
{
	struct run *run = &reader->run;
	const char **texts[] = { &run->id,	  &run->host,	     &run->kernel, &run->target,
				 &run->cpu_order, &run->step_option, &run->job };
	int64_t *numbers[] = { &run->frequency_hz, &run->seed,	    &run->wall,
			       &run->own_pid,	   &run->cpus,	    &run->started_unix_ns,
			       &run->start_ns,	   &run->origin_ns, &run->window_ns,
			       &run->end_ns,	   &run->finished };

	rows_each(row, reader, "SELECT " RUN_COLUMNS " FROM run LIMIT 1", 0, 0) {
		int column = 0;

		for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
			*texts[i] = row_text(&row, column++, reader->texts);
		for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
			*numbers[i] = row_number(&row, column++);
	}
	if (run->frequency_hz <= 0 || run->frequency_hz > NS_PER_S || run->window_ns <= 0 ||
	    run->end_ns < run->start_ns || run->end_ns - run->start_ns > MAX_RUN_NS ||
	    run->start_ns < run->origin_ns) {
		reader_reject(reader, "it does not say how it was made");
		return;
	}
	run->cpus = MIN(run->cpus, MAX_CPU + 1);
	/* The same rule as v_run's, which we do not run: a view can be any query at all. */
	reader->windowed =
		strcmp(run->step_option, "none") != 0 &&
		!single_number(reader, "SELECT max(named) FROM sites") &&
		single_number(reader,
			      "SELECT count(*) FROM (SELECT 1 FROM steps LIMIT " G_STRINGIFY(
				      MIN_BARRIER_STEPS) ")") < MIN_BARRIER_STEPS;
}

static bool check_format(struct reader *reader, GError **error)
{
	int64_t application = single_number(reader, "PRAGMA application_id");
	/* Asked now, since the next query resets it. */
	bool is_database = sqlite3_errcode(reader->db) != SQLITE_NOTADB;
	int64_t version = single_number(reader, "PRAGMA user_version");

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

	sqlite3_open_v2(uri, &reader->db,
			SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
	sqlite3_db_config(reader->db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(reader->db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(reader->db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_drop_modules(reader->db, NULL);
	sqlite3_limit(reader->db, SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES);
	sqlite3_progress_handler(reader->db, INSTRUCTIONS_PER_ROUND, is_endless, reader);
	sqlite3_busy_timeout(reader->db, BUSY_WAIT_MS);
	sqlite3_exec(reader->db, "BEGIN", NULL, NULL, NULL);
	return true;
}

struct reader *reader_open(const char *path, GError **error)
{
	struct reader *reader = g_new0(struct reader, 1);

	reader->path = g_strdup(path);
	reader->texts = g_string_chunk_new(256);
	if (connect_to(reader, error) && check_format(reader, error)) {
		reader->size_bytes = single_number(reader, "PRAGMA page_count") *
				     single_number(reader, "PRAGMA page_size");
		read_run(reader);
		if (reader_check(reader, error))
			return reader;
	}
	reader_close(reader);
	return NULL;
}

void reader_close(struct reader *reader)
{
	sqlite3_close(reader->db);
	g_string_chunk_free(reader->texts);
	g_clear_error(&reader->error);
	g_free(reader->path);
	g_free(reader);
}
