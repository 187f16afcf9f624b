#include "recording/database.h"

#include <errno.h>
#include <string.h>

#include "base/outfile.h"
#include "base/text.h"
#include "recording/schema.h"
#include "recording/vfs.h"

/* A longer name says nothing more, and a hostile file could make one of any length. */
#define MAX_NAME_BYTES 4096

/* clang-format off */
static const char *const statements[STATEMENT_COUNT] = {
	[SET_END] = "UPDATE run SET end_ns = ?, finished = ?",
	/* What ran last; if nothing has of late, then what slept last. */
	[SET_PATH_END] = "UPDATE run SET path_end_ns = coalesce(nullif(?1, 0),"
			 " (SELECT time_ns FROM samples WHERE time_ns BETWEEN ?2 AND ?3"
			 " AND state = 0 ORDER BY time_ns DESC LIMIT 1),"
			 " (SELECT max(time_ns) FROM samples WHERE time_ns <= ?3), 0) WHERE has_path",
	/* A team's step takes its own threads' samples, and those that no other has claimed. */
	[SET_LABELS] = "UPDATE OR FAIL samples SET step = move_sample(step, ?1, state)"
		       " WHERE time_ns >= ?2 AND time_ns < ?3 AND"
		       " (step IS NULL OR is_in_last_step(thread))",
	[SET_FRAGMENT_LABELS] = "UPDATE samples SET fragment = ? WHERE thread = ? AND"
				" time_ns >= ? AND time_ns < ?",
	/* As for samples, but a thread that names its steps has labelled its own readings. */
	[SET_READING_LABELS] = "UPDATE readings SET step = ?1 WHERE time_ns >= ?2 AND time_ns < ?3 AND"
			       " (step IS NULL OR NOT (SELECT named FROM sites WHERE id = ?4) AND"
			       " is_in_last_step(thread))",
	[SET_STRETCH_STEPS] = "UPDATE stretches SET first_step = min(first_step, ?1),"
			      " last_step = max(last_step, ?1) WHERE until_ns > ?2 AND from_ns < ?3",
	[SET_TASK_USE] = "UPDATE tasks SET used_ns = max(used_ns, ?2) WHERE id = ?1",
	[GET_STRETCH] = "SELECT iif(from_ns <= ?1, until_ns, 0) FROM stretches WHERE until_ns > ?1"
			" ORDER BY until_ns LIMIT 1",
	[GET_STACK] = "WITH RECURSIVE path(id) AS (SELECT ?1 UNION SELECT parent FROM stacks"
		      " JOIN path USING (id)) SELECT kind, line, name, module, source FROM path"
		      " JOIN stacks USING (id) JOIN frames ON frames.id = frame ORDER BY path.id",
};
/* clang-format on */

static bool check(struct database *database, int result)
{
	if (database->error || result == SQLITE_OK || result == SQLITE_DONE || result == SQLITE_ROW)
		return !database->error;
	if (result == SQLITE_FULL)
		database->cause = ENOSPC;
	else if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN)
		database->cause = sqlite3_system_errno(database->connection);
	if (database->cause)
		return fail_to_write(database->file->path, database->cause, &database->error);
	return fail(&database->error, "cannot write %s: %s; free some space, or name another place",
		    database->file->path, sqlite3_errmsg(database->connection));
}

static void prepare(struct database *database, const char *sql, sqlite3_stmt **statement)
{
	check(database, sqlite3_prepare_v2(database->connection, sql, -1, statement, NULL));
}

static void disconnect(struct database *database)
{
	for (int i = 0; i < TABLE_COUNT; i++) {
		g_clear_pointer(&database->insertions[i], sqlite3_finalize);
		g_clear_pointer(&database->batches[i], sqlite3_finalize);
	}
	for (int i = 0; i < STATEMENT_COUNT; i++)
		g_clear_pointer(&database->statements[i], sqlite3_finalize);
	g_clear_pointer(&database->connection, sqlite3_close);
}

static bool create_file(struct database *database)
{
	sqlite3_int64 bytes = 0;
	void *image = sqlite3_serialize(database->connection, "main", &bytes, 0);
	bool ok = recording_file_create(database->file, image, bytes, &database->error);

	sqlite3_free(image);
	return ok;
}

void database_create(struct database *database, struct recording_file *file)
{
	g_autofree char *creation = schema_creation();

	*database = (struct database){ .file = recording_file_acquire(file) };
	if (check(database, vfs_open_to_write(":memory:", &database->connection)))
		database_execute(database, creation);
}

void database_move_to_file(struct database *database)
{
	g_autofree char *address = recording_file_address(database->file);

	if (database->error || !create_file(database))
		return;
	disconnect(database);
	if (!check(database, vfs_open_to_write(address, &database->connection)))
		return;
	sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	/*
	 * With a write-ahead log, readers can follow a live run, and a killed one leaves nothing to
	 * roll back. A checkpoint at each commit keeps the main file complete even without the log.
	 */
	if (database_execute(database, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
				       "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1;"
				       "BEGIN IMMEDIATE"))
		recording_file_hold_log(database->file);
}

/* Any of these steps may fail, and the recording opens all the same. */
void database_end(struct database *database, const char *cut_short)
{
	sqlite3 *connection = database->connection;

	if (!connection)
		return;
	recording_file_free_spare(database->file);
	if (cut_short) {
		char *sql = sqlite3_mprintf("UPDATE run SET cut_short = %Q", cut_short);

		sqlite3_exec(connection, "ROLLBACK", NULL, NULL, NULL);
		sqlite3_exec(connection, sql, NULL, NULL, NULL);
		sqlite3_free(sql);
	}
	/* This merges the log, unless someone is reading. Other modes refuse a renamed file. */
	sqlite3_exec(connection, "PRAGMA journal_mode = MEMORY", NULL, NULL, NULL);
	disconnect(database);
}

void database_close(struct database *database)
{
	disconnect(database);
	for (int i = 0; i < TABLE_COUNT; i++)
		g_free(database->queues[i].rows);
	g_clear_error(&database->error);
	recording_file_release(database->file);
}

bool database_execute(struct database *database, const char *sql)
{
	database_flush(database);
	return !database->error &&
	       check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

int64_t database_ask(struct database *database, const char *sql)
{
	sqlite3_stmt *query = NULL;

	database_flush(database);
	check(database, sqlite3_prepare_v2(database->connection, sql, -1, &query, NULL));
	int64_t answer = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;

	sqlite3_finalize(query);
	return answer;
}

static void bind_column(sqlite3_stmt *statement, int place, const struct column *column,
			const char *row)
{
	if (column->type == COLUMN_TEXT) {
		const char *text = *(const char *const *)(const void *)(row + column->offset);

		if (text && !column->packed)
			sqlite3_bind_text(statement, place, text_clean(text, MAX_NAME_BYTES), -1,
					  g_free);
		else
			sqlite3_bind_text(statement, place, text, -1, SQLITE_STATIC);
		return;
	}
	int64_t number = column_number(column, row);

	if (column->names)
		sqlite3_bind_text(statement, place, column->names[number], -1, SQLITE_STATIC);
	else if (column->nullable && number == column->none)
		sqlite3_bind_null(statement, place);
	else
		sqlite3_bind_int64(statement, place, number);
}

/* Returns the last new row's id, or 0. */
static int64_t insert(struct database *database, enum table_id id, sqlite3_stmt **insertion,
		      const char *rows, int count)
{
	const struct table *table = &tables[id];

	if (!*insertion && !database->error) {
		g_autofree char *sql = schema_insertion(table, count);

		prepare(database, sql, insertion);
	}
	if (database->error)
		return 0;
	for (int row = 0, place = 1; row < count; row++)
		for (int i = 0; i < table->column_count; i++)
			bind_column(*insertion, place++, &table->columns[i],
				    rows + row * table->row_bytes);
	sqlite3_set_last_insert_rowid(database->connection, 0);
	check(database, sqlite3_step(*insertion));
	sqlite3_reset(*insertion);
	int64_t row_id = sqlite3_last_insert_rowid(database->connection);

	database->rows[id] += row_id ? count : 0;
	if (id != TABLE_stretch) /* whose id is a time */
		database->highest_id = MAX(database->highest_id, row_id);
	return row_id;
}

int64_t database_put(struct database *database, enum table_id id, const void *row)
{
	return insert(database, id, &database->insertions[id], row, 1);
}

void database_put_batch(struct database *database, enum table_id id, const void *rows)
{
	insert(database, id, &database->batches[id], rows, ROWS_PER_BATCH);
}

void database_queue(struct database *database, enum table_id id, const void *row)
{
	struct row_queue *queue = &database->queues[id];
	size_t row_bytes = tables[id].row_bytes;

	if (!queue->rows)
		queue->rows = g_malloc_n(ROWS_PER_BATCH, row_bytes);
	memcpy(queue->rows + queue->length * row_bytes, row, row_bytes);
	if (++queue->length < ROWS_PER_BATCH)
		return;
	queue->length = 0;
	database_put_batch(database, id, queue->rows);
}

void database_flush(struct database *database)
{
	for (enum table_id id = 0; id < TABLE_COUNT; id++) {
		struct row_queue *queue = &database->queues[id];

		for (int i = 0; i < queue->length; i++)
			database_put(database, id, queue->rows + i * tables[id].row_bytes);
		queue->length = 0;
	}
}

void database_define(struct database *database, const char *name, int arguments,
		     sql_function *function, void *context)
{
	if (!database->error)
		check(database, sqlite3_create_function(database->connection, name, arguments,
							SQLITE_UTF8 | SQLITE_DIRECTONLY, context,
							function, NULL, NULL));
}

uint32_t database_put_once(struct database *database, GHashTable *known, char *key,
			   enum table_id id, const void *row)
{
	uint32_t row_id = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));

	if (row_id) {
		g_free(key);
		return row_id;
	}
	row_id = database_put(database, id, row);
	g_hash_table_insert(known, key, GUINT_TO_POINTER(row_id));
	return row_id;
}

sqlite3_stmt *database_bind(struct database *database, enum statement which, const int64_t *numbers,
			    int count)
{
	database_flush(database);
	if (!database->statements[which] && !database->error)
		prepare(database, statements[which], &database->statements[which]);
	if (database->error)
		return NULL;
	for (int i = 0; i < count; i++)
		sqlite3_bind_int64(database->statements[which], i + 1, numbers[i]);
	return database->statements[which];
}

int64_t database_run(struct database *database, enum statement which, const int64_t *numbers,
		     int count)
{
	sqlite3_stmt *statement = database_bind(database, which, numbers, count);

	if (!statement)
		return 0;
	int result = sqlite3_step(statement);
	int64_t answer = result == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;

	check(database, result);
	sqlite3_reset(statement);
	return answer;
}
