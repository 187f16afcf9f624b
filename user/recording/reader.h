/* Reads a recording, which may be unfinished, still growing, damaged or made to do harm. */
#pragma once

#include <sys/stat.h>

#include "recording/file.h"
#include "recording/rows.h"

/* One connection, for one thread. It sees the recording as it was when it was opened. */
struct reader {
	char *path;
	struct stat file; /* just before it was opened */
	struct run run;
	int64_t format; /* of the file */
	bool windowed;	/* its steps are windows of time */
	bool narrowed;
	int64_t whole_start_ns, whole_end_ns; /* of the recording, even if it is narrowed */
	GStringChunk *texts;
	GError *error;	    /* of the first query that failed */
	int64_t size_bytes; /* with what is still in its log */
	struct connection *connection;
};

/* Neither changes or makes a file, but for the index of a log that is being written. */
struct reader *reader_open(const char *path, GError **error);

/* The recording that we have written, wherever it is by now. */
struct reader *reader_open_file(const struct recording_file *file, GError **error);
void reader_close(struct reader *reader);

/*
 * From now on the recording seems to hold only this stretch: `run` begins and ends there, and the
 * cursors leave out the rest. A step counts if all of it is within. A window or a count that lies
 * across an end is cut in proportion. Call it once at the most.
 */
void reader_narrow(struct reader *reader, int64_t from_ns, int64_t until_ns);

/* False if any query so far has failed. A failed query just gives no more rows. */
bool reader_check(const struct reader *reader, GError **error);

/* Marks the recording as damaged, when rows make no sense together. */
void reader_reject(struct reader *reader, const char *why);

/* The step of a sample or a reading: in a windowed recording, its window. */
static inline int64_t reader_step(const struct reader *reader, int64_t time_ns, int64_t step)
{
	return reader->windowed ? window_at(&reader->run, time_ns) : step;
}

struct rows_options {
	GStringChunk *texts; /* keeps the rows' texts; if NULL, the reader does */
	int64_t from, until; /* of the first column of the table's key; 0 is no end */
	bool whole;	     /* all of the recording, even if the reader is narrowed */
};

/*
 * A cursor over one table, in the order of its key, or else as written. Its numbers are within the
 * bounds in tables.c, and its texts are cleaned and never NULL. What the file lacks is zero.
 */
struct rows;

struct rows *rows_open(struct reader *reader, enum table_id id, const struct rows_options *options);
void rows_close(struct rows *rows);
typedef struct rows rows_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rows_t, rows_close)

/* Starts again, with other bounds. */
void rows_seek(struct rows *rows, int64_t from, int64_t until);

/* For rows_next(). */
const void *rows_step(struct rows *rows, enum table_id id);

/* The next row, which lasts until the one after it; or NULL. `kind` is one of EACH_TABLE. */
#define rows_next(kind, rows) ((const kind##_row_t *)rows_step(rows, TABLE_##kind))

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name cannot be bracketed */

/* Visits a table's rows by pointer. Members of struct rows_options may follow. */
#define rows_each(kind, row, reader, ...)                                                          \
	for (g_autoptr(rows_t) row##_rows =                                                        \
		     rows_open(reader, TABLE_##kind, &(struct rows_options){ __VA_ARGS__ });       \
	     row##_rows; rows_close(g_steal_pointer(&row##_rows)))                                 \
		for (const kind##_row_t *row; (row = rows_next(kind, row##_rows));)

/* NOLINTEND(bugprone-macro-parentheses) */
