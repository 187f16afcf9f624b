#include <string.h>

#include "base/text.h"
#include "recording/connection.h"
#include "recording/narrowing.h"
#include "recording/reader.h"
#include "recording/shares.h"
#include "recording/upgrades.h"

#define MAX_TEXT_BYTES 16384

/* Above the longest command line. A damaged row can claim a gigabyte. */
#define MAX_ROW_BYTES (16 * MIB)

/*
 * Damaged pages can lead to the same rows over and over, for years. Our queries take about one of
 * SQLite's instructions for a byte that they read, and are allowed sixteen.
 */
#define INSTRUCTIONS_PER_ROUND 65536
#define BYTES_PER_ROUND 4096
#define SPARE_ROUNDS 4

struct query {
	struct reader *reader;
	sqlite3_stmt *statement;
	int64_t rounds_left; /* of SQLite's work, before the query counts as endless */
};

struct rows {
	struct query query;
	const struct table *table;
	GStringChunk *texts;
	struct unpacker *unpacker; /* for shares that are kept within their steps */
	int64_t text_bytes;	   /* that it has been given since the last seek */
	bool narrowed;
	_Alignas(int64_t) char row[];
};

static int is_endless(void *connection)
{
	return --((struct connection *)connection)->rounds_left < 0;
}

void connection_guard(struct connection *connection)
{
	sqlite3 *db = connection->db;

	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_drop_modules(db, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES);
	sqlite3_progress_handler(db, INSTRUCTIONS_PER_ROUND, is_endless, connection);
}

/* Its statement is NULL if SQLite refuses it. */
static struct query try_query(struct reader *reader, const char *sql)
{
	struct query query = { .reader = reader,
			       .rounds_left = SPARE_ROUNDS + reader->size_bytes / BYTES_PER_ROUND };

	reader->connection->rounds_left = query.rounds_left;
	sqlite3_prepare_v2(reader->connection->db, sql, -1, &query.statement, NULL);
	return query;
}

static struct query begin_query(struct reader *reader, const char *sql)
{
	struct query query = try_query(reader, sql);

	if (!query.statement)
		reader_reject(reader, sqlite3_errmsg(reader->connection->db));
	return query;
}

static bool advance(struct query *query)
{
	struct reader *reader = query->reader;

	reader->connection->rounds_left = query->rounds_left;
	int result =
		reader->error || !query->statement ? SQLITE_DONE : sqlite3_step(query->statement);

	query->rounds_left = reader->connection->rounds_left;
	if (result == SQLITE_INTERRUPT)
		reader_reject(reader, "it gives more rows than it has room for");
	else if (result != SQLITE_ROW && result != SQLITE_DONE)
		reader_reject(reader, sqlite3_errmsg(reader->connection->db));
	return result == SQLITE_ROW;
}

int64_t connection_ask(struct reader *reader, const char *sql)
{
	struct query query = begin_query(reader, sql);
	int64_t answer = advance(&query) ? sqlite3_column_int64(query.statement, 0) : 0;

	sqlite3_finalize(query.statement);
	return answer;
}

static bool has_column(sqlite3_stmt *statement, const char *name)
{
	for (int i = 0; i < sqlite3_column_count(statement); i++)
		if (g_strcmp0(sqlite3_column_name(statement, i), name) == 0)
			return true;
	return false;
}

/* NULL for an optional table that the recording lacks. */
static char *make_query(struct reader *reader, const struct table *table)
{
	g_autofree char *source = upgraded_table(reader->format, table->name);
	g_autofree char *for_all = g_strconcat("SELECT * FROM ", source, NULL);
	sqlite3_stmt *all = try_query(reader, for_all).statement;

	if (!all && table->optional)
		return NULL;
	GString *sql = g_string_new("SELECT ");

	for (int i = 0; i < table->column_count; i++)
		g_string_append_printf(sql, "%s%s", i ? ", " : "",
				       !table->columns[i].packed &&
						       has_column(all, table->columns[i].name)
					       ? table->columns[i].name
					       : "NULL");
	g_string_append_printf(sql, " FROM %s", source);
	if (table->key)
		g_string_append_printf(sql, " WHERE %1$.*2$s >= ?1 AND %1$.*2$s < ?2 ORDER BY %1$s",
				       table->key, (int)strcspn(table->key, ","));
	sqlite3_finalize(all);
	return g_string_free(sql, false);
}

static char *make_query_of_shares(const struct reader *reader)
{
	g_autofree char *source = upgraded_table(reader->format, tables[TABLE_step].name);

	return g_strconcat("SELECT id, start_ns, shares FROM ", source,
			   " WHERE id >= ?1 AND id < ?2 ORDER BY id", NULL);
}

struct rows *rows_open(struct reader *reader, enum table_id id, const struct rows_options *options)
{
	struct rows *rows = g_malloc0(sizeof(*rows) + tables[id].row_bytes);
	char **sql = &reader->connection->queries[id];

	if (id == TABLE_share && *reader->run.share_fields) {
		rows->unpacker = g_new(struct unpacker, 1);
		unpacker_init(rows->unpacker, reader->run.share_fields);
	}
	if (!*sql)
		*sql = rows->unpacker ? make_query_of_shares(reader)
				      : make_query(reader, &tables[id]);
	rows->query = *sql ? begin_query(reader, *sql) : (struct query){ .reader = reader };
	rows->table = &tables[id];
	rows->texts = options->texts ? options->texts : reader->texts;
	rows->narrowed = reader->narrowed && !options->whole;
	rows_seek(rows, options->from, options->until);
	return rows;
}

void rows_close(struct rows *rows)
{
	sqlite3_finalize(rows->query.statement);
	g_free(rows->unpacker);
	g_free(rows);
}

void rows_seek(struct rows *rows, int64_t from, int64_t until)
{
	sqlite3_stmt *statement = rows->query.statement;

	sqlite3_reset(statement);
	rows->text_bytes = 0;
	if (rows->unpacker)
		unpacker_begin(rows->unpacker, 0, 0, NULL);
	if (!statement || !rows->table->key)
		return;
	until = until ? until : INT64_MAX;
	if (rows->narrowed)
		narrow_keys(rows->query.reader, rows->table, &from, &until);
	sqlite3_bind_int64(statement, 1, from);
	sqlite3_bind_int64(statement, 2, until);
}

static int64_t read_number(const struct column *column, sqlite3_value *value)
{
	if (column->names) {
		int choice = 0;

		while (choice < column->choices &&
		       g_strcmp0((const char *)sqlite3_value_text(value), column->names[choice]) !=
			       0)
			choice++;
		return choice;
	}
	return column->none && sqlite3_value_type(value) == SQLITE_NULL
		       ? column->none
		       : sqlite3_value_int64(value);
}

static const char *read_text(sqlite3_value *value, GStringChunk *texts)
{
	const char *text = (const char *)sqlite3_value_text(value);
	g_autofree char *clean = text_clean(text ? text : "", MAX_TEXT_BYTES);

	return g_string_chunk_insert_const(texts, clean);
}

static void read_column(struct rows *rows, const struct column *column, sqlite3_value *value)
{
	if (column->type != COLUMN_TEXT)
		column_set_number(column, rows->row, read_number(column, value));
	else if (!column->packed)
		*(const char **)(void *)(rows->row + column->offset) =
			read_text(value, rows->texts);
}

static const void *next_share(struct rows *rows)
{
	sqlite3_stmt *step = rows->query.statement;

	while (!unpacker_next(rows->unpacker, (void *)rows->row)) {
		if (rows->unpacker->damaged)
			reader_reject(rows->query.reader, "a step's list of workers is damaged");
		if (!advance(&rows->query))
			return NULL;
		const char *text = (const char *)sqlite3_column_text(step, 2);

		/* It takes SQLite one instruction, however long it is. */
		rows->text_bytes += sqlite3_column_bytes(step, 2);
		if (rows->text_bytes > rows->query.reader->size_bytes)
			reader_reject(rows->query.reader,
				      "it gives more rows than it has room for");
		unpacker_begin(rows->unpacker, sqlite3_column_int64(step, 0),
			       sqlite3_column_int64(step, 1), text);
	}
	return rows->row;
}

const void *rows_step(struct rows *rows, enum table_id id)
{
	const struct table *table = rows->table;

	g_assert(table == &tables[id]);
	if (rows->unpacker)
		return next_share(rows);
	while (advance(&rows->query)) {
		/* The connection is this thread's alone, so its values need no copy. */
		for (int i = 0; i < table->column_count; i++)
			read_column(rows, &table->columns[i],
				    sqlite3_column_value(rows->query.statement, i));
		if (!rows->narrowed || narrow_row(rows->query.reader, table, rows->row))
			return rows->row;
	}
	return NULL;
}
