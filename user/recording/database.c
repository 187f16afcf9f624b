#include "recording/database.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/text.h"
#include "recording/rows.h"
#include "recording/schema.h"

/* A longer name says nothing more, and a hostile file could make one of any length. */
#define MAX_NAME_BYTES 4096

#define SEVEN "?, ?, ?, ?, ?, ?, ?"
#define ADD(column) column " = " column " + excluded." column ", "

/* clang-format off */
static const char *const statements[STATEMENT_COUNT] = {
	[PUT_RUN] = "INSERT INTO run(" RUN_COLUMNS ") VALUES (" SEVEN ", " SEVEN ", ?, ?, ?, ?)",
	[PUT_END] = "UPDATE run SET end_ns = ?, finished = ?",
	[PUT_COUNT] = "INSERT INTO counts(name, time_ns, value) VALUES (?, ?, ?)",
	[PUT_CPU_TIME] = "INSERT INTO cpu_times VALUES (?, ?, " SEVEN ")",
	[PUT_THREAD] = "INSERT INTO threads(name, id, pid, tid, start_ns, end_ns)"
		       " VALUES (?1, ?2, ?3, ?4, ?5, nullif(?6, 0)) ON CONFLICT DO UPDATE"
		       " SET name = ?1, pid = ?3, tid = ?4, start_ns = ?5, end_ns = nullif(?6, 0)",
	[PUT_FRAME] = "INSERT INTO frames(name, module, source, kind, line)"
		      " VALUES (?, ?, ?, ?, nullif(?, 0))",
	[PUT_STACK] = "INSERT INTO stacks(parent, frame) VALUES (nullif(?, 0), ?)",
	[PUT_SAMPLE] = "REPLACE INTO samples VALUES (" SEVEN ", ?, ?, ?, nullif(?, -1), NULL)",
	[PUT_CULPRIT] = "INSERT INTO culprits(name, pid, tid) VALUES (?, ?, ?)",
	[PUT_SITE] = "INSERT INTO sites(source, name, place, team, named) VALUES (?, ?, ?, ?, ?)",
	[PUT_STEP] = "INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?)",
	[PUT_SHARE] = "REPLACE INTO shares VALUES (?, ?, ?, ?, ?, " SEVEN ", ?, ?)",
	/* A team's step takes its own threads' samples, and those that no other has claimed. */
	[PUT_LABELS] = "UPDATE samples SET step = ?1 WHERE time_ns >= ?2 AND time_ns < ?3 AND"
		       " (step IS NULL OR EXISTS (SELECT 1 FROM shares"
		       " WHERE shares.step = ?4 AND shares.thread = samples.thread))",
	[PUT_WINDOW] = "INSERT INTO windows VALUES (?, ?, ?, " SEVEN ", ?) ON CONFLICT DO UPDATE SET "
		       ADD("running_ns") ADD("preempted_ns") ADD("throttled_ns") ADD("blocked_ns")
		       ADD("interrupts_ns") ADD("steal_ns") ADD("waking_ns")
		       "holder = iif(excluded.preempted_ns > preempted_ns, excluded.holder, holder)",
	[PUT_FRAGMENT] = "INSERT INTO fragments(name, step, stage, microbatch, thread, begin_ns, end_ns)"
			 " VALUES (?, nullif(?, -1), ?, ?, ?, ?, ?)",
	[PUT_INPUT] = "INSERT INTO inputs VALUES (" SEVEN ")",
	[PUT_FRAGMENT_LABELS] = "UPDATE samples SET fragment = ? WHERE thread = ? AND"
				" time_ns >= ? AND time_ns < ?",
	[PUT_GAUGE] = "INSERT INTO gauges(name, label) VALUES (?, ?)",
	[PUT_READING] = "REPLACE INTO readings VALUES (?, ?, ?, ?, nullif(?, -1))",
	/* As for samples, but a thread that names its steps has labelled its own readings. */
	[PUT_READING_LABELS] = "UPDATE readings SET step = ?1 WHERE time_ns >= ?2 AND time_ns < ?3 AND"
			       " (step IS NULL OR NOT (SELECT named FROM sites WHERE id = ?5) AND"
			       " EXISTS (SELECT 1 FROM shares"
			       " WHERE shares.step = ?4 AND shares.thread = readings.thread))",
	[GET_STACK] = "WITH RECURSIVE path(id) AS (SELECT ?1 UNION SELECT parent FROM stacks"
		      " JOIN path USING (id)) SELECT kind, line, name, module, source FROM path"
		      " JOIN stacks USING (id) JOIN frames ON frames.id = frame ORDER BY path.id",
};
/* clang-format on */

static bool check(struct database *database, int result)
{
	if (result != SQLITE_OK && result != SQLITE_DONE && !database->error)
		fail(&database->error,
		     "cannot write %s: %s; free some space, or name another place", database->path,
		     sqlite3_errmsg(database->connection));
	return !database->error;
}

static void prepare(struct database *database, enum statement which)
{
	check(database, sqlite3_prepare_v2(database->connection, statements[which], -1,
					   &database->statements[which], NULL));
}

static void disconnect(struct database *database)
{
	for (int i = 0; i < STATEMENT_COUNT; i++)
		g_clear_pointer(&database->statements[i], sqlite3_finalize);
	g_clear_pointer(&database->connection, sqlite3_close);
}

static bool create_file(struct database *database)
{
	static const char *const endings[] = { "-wal", "-shm", "-journal", ".cache" };
	struct outfile file = { 0 }; /* SQLite gives its side files the same owner */
	sqlite3_int64 size_bytes = 0;

	if (database->error || !outfile_replace(&file, database->path, &database->error))
		return false;
	void *image = sqlite3_serialize(database->connection, "main", &size_bytes, 0);

	fwrite(image, 1, size_bytes, file.stream);
	sqlite3_free(image);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *stale = g_strconcat(database->path, endings[i], NULL);

		unlink(stale);
	}
	return outfile_commit(&file, &database->error);
}

/* SQLite can then be told to follow no link, and cannot take the name for a URI. */
static char *resolve_folder(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *resolved = realpath(folder, NULL);

	return g_build_filename(resolved ? resolved : folder, name, NULL);
}

void database_create(struct database *database, const char *path)
{
	*database = (struct database){ .path = resolve_folder(path) };
	if (check(database, sqlite3_open(":memory:", &database->connection)) &&
	    database_execute(database, recording_schema))
		prepare(database, PUT_RUN);
}

void database_move_to_file(struct database *database)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;

	if (!create_file(database))
		return;
	disconnect(database);
	/*
	 * With a write-ahead log, readers can follow a live run, and a killed one leaves nothing to
	 * roll back. A checkpoint at each commit keeps the main file complete even without the log.
	 */
	if (!check(database, sqlite3_open_v2(database->path, &database->connection, flags, NULL)) ||
	    !database_execute(database,
			      "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY;"
			      "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 1; BEGIN"))
		return;
	for (enum statement which = 0; which < STATEMENT_COUNT; which++)
		prepare(database, which);
}

void database_close(struct database *database)
{
	disconnect(database);
	g_clear_error(&database->error);
	g_free(database->path);
}

bool database_execute(struct database *database, const char *sql)
{
	return !database->error &&
	       check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

int64_t database_ask(struct database *database, const char *sql)
{
	sqlite3_stmt *query = NULL;

	check(database, sqlite3_prepare_v2(database->connection, sql, -1, &query, NULL));
	int64_t answer = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;

	sqlite3_finalize(query);
	return answer;
}

int64_t put_row(struct database *database, enum statement which, const char *const *texts,
		int text_count, const int64_t *numbers, int number_count)
{
	sqlite3_stmt *statement = database->statements[which];

	if (database->error)
		return 0;
	for (int i = 0; i < text_count; i++)
		sqlite3_bind_text(statement, i + 1,
				  texts[i] ? text_clean(texts[i], MAX_NAME_BYTES) : NULL, -1,
				  g_free);
	for (int i = 0; i < number_count; i++)
		sqlite3_bind_int64(statement, text_count + i + 1, numbers[i]);
	sqlite3_set_last_insert_rowid(database->connection, 0);
	check(database, sqlite3_step(statement));
	sqlite3_reset(statement);
	int64_t id = sqlite3_last_insert_rowid(database->connection);

	database->rows[which] += id != 0;
	database->highest_id = MAX(database->highest_id, id);
	return id;
}

uint32_t put_once(struct database *database, GHashTable *known, char *key, enum statement which,
		  const char *const *texts, int text_count, const int64_t *numbers,
		  int number_count)
{
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));

	if (id) {
		g_free(key);
		return id;
	}
	id = put_row(database, which, texts, text_count, numbers, number_count);
	g_hash_table_insert(known, key, GUINT_TO_POINTER(id));
	return id;
}
