/* The SQLite side of a recording that is being written. Only this folder uses it. */
#pragma once

#include <sqlite3.h>

#include "recording/file.h"
#include "recording/rows.h"

/* More rows in one statement save next to nothing more. */
#define ROWS_PER_BATCH 32

/* Those that do more than add a row. */
enum statement {
	SET_END,
	SET_PATH_END,
	SET_LABELS,
	SET_FRAGMENT_LABELS,
	SET_READING_LABELS,
	SET_STRETCH_STEPS,
	SET_TASK_USE,
	GET_STRETCH,
	GET_STACK,
	STATEMENT_COUNT,
};

struct database {
	struct recording_file *file;
	sqlite3 *connection;
	sqlite3_stmt *insertions[TABLE_COUNT]; /* each is prepared when it is first needed */
	sqlite3_stmt *batches[TABLE_COUNT];
	sqlite3_stmt *statements[STATEMENT_COUNT];
	struct row_queue {
		char *rows;
		int length;
	} queues[TABLE_COUNT];
	int64_t rows[TABLE_COUNT]; /* added, in the tables that have ids */
	int64_t highest_id;
	int cause;     /* the errno behind the error, or 0 */
	GError *error; /* the first; nothing is written after it */
};

/* Makes empty tables in memory, for the run's row alone. It must be closed even if that fails. */
void database_create(struct database *database, struct recording_file *file);
void database_close(struct database *database);

/* Writes those tables to the file, and begins a transaction there. */
void database_move_to_file(struct database *database);

/* Drops what has not been committed, and lets go of the file. `cut_short` may be NULL. */
void database_end(struct database *database, const char *cut_short);

bool database_execute(struct database *database, const char *sql);

/* The answer of a query for one number. */
int64_t database_ask(struct database *database, const char *sql);

/* Adds a row, which is of the table's struct. Returns the new row's id, or 0. */
int64_t database_put(struct database *database, enum table_id id, const void *row);

/* Adds an array of ROWS_PER_BATCH rows, in far less time than one by one. */
void database_put_batch(struct database *database, enum table_id id, const void *rows);

/*
 * Holds back a row that has no texts, to add it in such a batch. No statement misses it, except one
 * that adds a row to the same table.
 */
void database_queue(struct database *database, enum table_id id, const void *row);
void database_flush(struct database *database);

typedef void sql_function(sqlite3_context *call, int count, sqlite3_value **arguments);

/* For our own statements, once the database is in its file. */
void database_define(struct database *database, const char *name, int arguments,
		     sql_function *function, void *context);

/* The id of the row known as `key`, which is added if there is none. Takes over the key. */
uint32_t database_put_once(struct database *database, GHashTable *known, char *key,
			   enum table_id id, const void *row);

/* A statement with its parameters set, for the caller to step and reset. NULL after an error. */
sqlite3_stmt *database_bind(struct database *database, enum statement which, const int64_t *numbers,
			    int count);

/* Runs it, and returns the first number that it gives, or 0. */
int64_t database_run(struct database *database, enum statement which, const int64_t *numbers,
		     int count);

#define NUMBERS(...) (int64_t[]){ __VA_ARGS__ }, G_N_ELEMENTS(((int64_t[]){ __VA_ARGS__ }))
