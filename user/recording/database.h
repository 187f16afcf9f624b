/* The SQLite side of a recording that is being written. Only this folder uses it. */
#pragma once

#include <sqlite3.h>

#include "base/base.h"

enum statement {
	PUT_RUN,
	PUT_END,
	PUT_COUNT,
	PUT_CPU_TIME,
	PUT_THREAD,
	PUT_FRAME,
	PUT_STACK,
	PUT_SAMPLE,
	PUT_CULPRIT,
	PUT_SITE,
	PUT_STEP,
	PUT_SHARE,
	PUT_LABELS,
	PUT_WINDOW,
	PUT_FRAGMENT,
	PUT_FRAGMENT_LABELS,
	PUT_GAUGE,
	PUT_READING,
	PUT_READING_LABELS,
	PUT_INPUT,
	GET_STACK,
	STATEMENT_COUNT,
};

struct database {
	char *path;
	sqlite3 *connection;
	sqlite3_stmt *statements[STATEMENT_COUNT];
	int64_t rows[STATEMENT_COUNT]; /* that each has added, of those that have ids */
	int64_t highest_id;
	GError *error; /* the first; nothing is written after it */
};

/* Makes empty tables in memory, for PUT_RUN alone. It must be closed even if that fails. */
void database_create(struct database *database, const char *path);
void database_close(struct database *database);

/* Replaces whatever is at `path` in one step, so that a kill never leaves half a recording. */
void database_move_to_file(struct database *database);

bool database_execute(struct database *database, const char *sql);

/* The answer of a query for one number. */
int64_t database_ask(struct database *database, const char *sql);

/* Every statement takes its texts first, and then its numbers. Returns a new row's id, or 0. */
int64_t put_row(struct database *database, enum statement which, const char *const *texts,
		int text_count, const int64_t *numbers, int number_count);

/* The id of the row known as `key`, which is added if there is none. Takes over the key. */
uint32_t put_once(struct database *database, GHashTable *known, char *key, enum statement which,
		  const char *const *texts, int text_count, const int64_t *numbers,
		  int number_count);

#define LIST(type, ...) (type[]){ __VA_ARGS__ }, G_N_ELEMENTS(((type[]){ __VA_ARGS__ }))
#define TEXTS(...) LIST(const char *, __VA_ARGS__)
#define NO_TEXTS NULL, 0
#define NUMBERS(...) LIST(int64_t, __VA_ARGS__)
