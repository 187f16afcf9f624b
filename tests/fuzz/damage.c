#include "damage.h"

#include <sqlite3.h>
#include <string.h>

#define MAX_HARMS 12
#define MAX_COPIES 3
#define MAX_FLIPS 8

/* Tables that more is read from come more often. */
static const char *const tables[] = { "run",	   "run",	"counts",  "cpu_times", "threads",
				      "frames",	   "stacks",	"samples", "samples",	"tasks",
				      "sites",	   "steps",	"steps",   "steps",	"steps",
				      "windows",   "inputs",	"gauges",  "readings",	"fragments",
				      "fragments", "stretches", "sums",	   "step_sums" };

/* The rows that a statement harms, by their places in its scan. */
struct aim {
	unsigned seen, first, stride;
};

static void is_aimed_at(sqlite3_context *call, G_GNUC_UNUSED int count,
			G_GNUC_UNUSED sqlite3_value **arguments)
{
	struct aim *aim = sqlite3_user_data(call);

	sqlite3_result_int(call, aim->seen++ % aim->stride == aim->first % aim->stride);
}

static GPtrArray *columns_of(sqlite3 *db, const char *table)
{
	GPtrArray *columns = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *sql = g_strconcat("SELECT * FROM ", table, NULL);
	sqlite3_stmt *query;

	sqlite3_prepare_v2(db, sql, -1, &query, NULL);
	for (int i = 0; i < sqlite3_column_count(query); i++)
		g_ptr_array_add(columns, g_strdup(sqlite3_column_name(query, i)));
	sqlite3_finalize(query);
	return columns;
}

/* An expression, in which ?1 is a number and ?2 a text. */
static char *take_value(struct fuzz_input *input, const char *column, const GPtrArray *columns)
{
	static const char *const forms[] = { "?1",
					     "?1",
					     "?1",
					     "@ + ?1",
					     "@ + ?1",
					     "@ * ?1",
					     "@ % ?1",
					     "?2",
					     "NULL",
					     "?1 * 1e300",
					     "CAST(?2 AS BLOB)",
					     "#",
					     "# + ?1",
					     "replace(@, '0', ?1)" };
	GString *value = g_string_new(TAKE_ONE_OF(input, forms));

	g_string_replace(value, "@", column, 0);
	g_string_replace(value, "#", columns->pdata[take_choice(input, columns->len)], 0);
	return g_string_free(value, false);
}

/* The copy of a table has no keys, and so may hold rows twice and in any order. */
static char *take_statements(struct fuzz_input *input, const char *table, const GPtrArray *columns,
			     int *copies)
{
	const char *column = columns->pdata[take_choice(input, columns->len)];
	g_autofree char *value = take_value(input, column, columns);
	unsigned harm = take_choice(input, 32);

	if (harm >= 29)
		return g_strdup_printf("DELETE FROM %s WHERE aimed_at()", table);
	if (harm == 28)
		return g_strdup_printf(take_choice(input, 2) ? "DROP TABLE %s" : "DELETE FROM %s",
				       table);
	if (harm >= 26 && (*copies)++ < MAX_COPIES)
		return g_strdup_printf("CREATE TABLE copy AS SELECT * FROM %1$s UNION ALL SELECT * "
				       "FROM %1$s WHERE aimed_at() ORDER BY %2$s DESC;"
				       "DROP TABLE %1$s; ALTER TABLE copy RENAME TO %1$s",
				       table, column);
	return g_strdup_printf("UPDATE OR REPLACE %s SET %s = %s WHERE aimed_at()", table, column,
			       value);
}

/* A statement that SQLite refuses, such as a text for a key, just does no harm. */
static void do_harm(struct fuzz_input *input, sqlite3 *db, struct aim *aim, int *copies)
{
	static const unsigned strides[] = { 1, 1, 2, 3, 7, 16, 256, 256 };
	const char *table = TAKE_ONE_OF(input, tables);
	g_autoptr(GPtrArray) columns = columns_of(db, table);

	if (!columns->len)
		return;
	g_autofree char *statements = take_statements(input, table, columns, copies);
	int64_t number = take_extreme(input);
	g_autofree char *text = strstr(statements, "?2") ? take_text(input) : NULL;
	sqlite3_stmt *statement;

	*aim = (struct aim){ .stride = TAKE_ONE_OF(input, strides) };
	aim->first = take_choice(input, 32);
	for (const char *sql = statements;
	     sqlite3_prepare_v2(db, sql, -1, &statement, &sql) == SQLITE_OK && statement;) {
		sqlite3_bind_int64(statement, 1, number);
		sqlite3_bind_text(statement, 2, text, -1, SQLITE_STATIC);
		sqlite3_step(statement);
		sqlite3_finalize(statement);
	}
}

static size_t flip_bytes(struct fuzz_input *input, uint8_t *file, size_t bytes)
{
	for (unsigned left = 1 + take_choice(input, MAX_FLIPS); left; left--) {
		size_t at = take_number(input, 3) % bytes;

		file[at] ^= take_number(input, 1);
	}
	return take_choice(input, 8) ? bytes : take_number(input, 3) % bytes;
}

void damage_recording(struct fuzz_input *input, const char *from, const char *to)
{
	g_autofree char *original = NULL;
	bool flips = take_choice(input, 8) == 7;
	struct aim aim;
	int copies = 0;
	sqlite3_int64 bytes;
	gsize length;
	sqlite3 *db;

	g_assert_true(g_file_get_contents(from, &original, &length, NULL));
	sqlite3_open(":memory:", &db);
	sqlite3_deserialize(db, "main", memcpy(sqlite3_malloc64(length), original, length),
			    (sqlite3_int64)length, (sqlite3_int64)length,
			    SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE);
	sqlite3_db_config(db, SQLITE_DBCONFIG_LEGACY_ALTER_TABLE, 1, NULL);
	sqlite3_create_function(db, "aimed_at", 0, SQLITE_UTF8, &aim, is_aimed_at, NULL, NULL);
	for (int harm = 0; !flips && input->bytes && harm < MAX_HARMS; harm++)
		do_harm(input, db, &aim, &copies);
	uint8_t *file = sqlite3_serialize(db, "main", &bytes, 0);

	write_file(to, file, flips ? flip_bytes(input, file, bytes) : (size_t)bytes);
	sqlite3_free(file);
	sqlite3_close(db);
}
