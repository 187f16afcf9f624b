/* Reads a recording, which may be unfinished, still growing, damaged or made to do harm. */
#pragma once

#include <sqlite3.h>
#include <sys/stat.h>

#include "recording/rows.h"

/* One connection, for one thread. It sees the recording as it was when it was opened. */
struct reader {
	char *path;
	struct stat file; /* just before it was opened */
	sqlite3 *db;
	struct run run;
	bool windowed; /* its steps are windows of time */
	GStringChunk *texts;
	GError *error;	     /* of the first query that failed */
	int64_t size_bytes;  /* with what is still in its log */
	int64_t rounds_left; /* of the query that is running */
};

struct reader *reader_open(const char *path, GError **error);
void reader_close(struct reader *reader);

/* False if any query so far has failed. A failed query just gives no more rows. */
bool reader_check(const struct reader *reader, GError **error);

/* Marks the recording as damaged, when rows make no sense together. */
void reader_reject(struct reader *reader, const char *why);

struct rows {
	struct reader *reader;
	sqlite3_stmt *statement;
	int64_t rounds_left; /* of SQLite's work, before the query counts as endless */
};

/* `?1` and `?2` in the query stand for `first` and `second`. */
struct rows rows_query(struct reader *reader, const char *sql, int64_t first, int64_t second);
void rows_restart(struct rows *rows, int64_t first, int64_t second);
bool rows_next(struct rows *rows);
void rows_end(struct rows *rows);

#define rows_each(row, reader, sql, first, second)                                                 \
	for (struct rows row                                                                       \
	     __attribute__((cleanup(rows_end))) = rows_query(reader, sql, first, second);          \
	     rows_next(&(row));)

int64_t row_number(const struct rows *row, int column);

/* A count or a total, never negative. */
int64_t row_amount(const struct rows *row, int column);

/* The length of one step or window, or a part of it: at most three days, so that sums hold. */
int64_t row_span_ns(const struct rows *row, int column);

/* Cleaned, and kept in `texts`. NULL becomes "". */
const char *row_text(const struct rows *row, int column, GStringChunk *texts);

/* The index of the column's text in `names`, or -1. */
int row_choice(const struct rows *row, int column, const char *const *names, int count);

/* Reads PART_COLUMNS, from `column` on. */
void row_parts(const struct rows *row, int column, int64_t *part_ns);

/* Those from ?1 up to but not including ?2, by time. */
#define SAMPLES_QUERY                                                                              \
	"SELECT time_ns, thread, cpu, round, stack, state, weight, dealt, whole, waiting, "        \
	"ifnull(step, -1), fragment FROM samples WHERE time_ns >= ?1 AND time_ns < ?2"

/* Reads a row of SAMPLES_QUERY. In a windowed recording, its step is its window. */
struct sample_row row_sample(const struct rows *row);
