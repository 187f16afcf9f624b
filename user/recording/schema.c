#include "recording/schema.h"

#include <string.h>

#include "recording/shares.h"

#define PART_COLUMN(id, name, ...) " " name "_ns,"

/* clang-format off */
static const char views[] =
"CREATE VIEW v_fragments AS SELECT f.step, f.name, f.stage, f.microbatch, t.pid, t.tid, f.begin_ns,"
" f.end_ns FROM fragments f JOIN threads t ON t.id = f.thread;"

"CREATE VIEW v_run AS SELECT id, host, kernel, target, cpu_order, step_option, job, frequency_hz,"
" seed, wall, own_pid, cpus, started_unix_ns, start_ns, origin_ns, window_ns, end_ns, finished,"
" step_option != 'none' AND"
" NOT EXISTS (SELECT 1 FROM sites WHERE named) AND"
" (SELECT count(*) FROM (SELECT 1 FROM steps LIMIT " G_STRINGIFY(MIN_BARRIER_STEPS) ")) < "
G_STRINGIFY(MIN_BARRIER_STEPS) " AS windowed, command_end, command_code, stop_signal, cut_short"
" FROM run;"

"CREATE VIEW v_path AS WITH RECURSIVE path(time_ns) AS (SELECT path_end_ns FROM run WHERE has_path"
" UNION SELECT time_ns - (SELECT link_ns FROM samples s WHERE s.time_ns = path.time_ns) FROM path)"
" SELECT s.time_ns, s.cpu, t.pid, t.tid, t.name, s.stack, s.state, s.weight"
" FROM path JOIN samples s USING (time_ns) JOIN threads t ON t.id = s.thread;"

"CREATE VIEW v_samples AS SELECT s.time_ns, s.round, s.cpu, t.pid, t.tid,"
" iif((SELECT windowed FROM v_run), (SELECT (s.time_ns - origin_ns) / window_ns FROM run), s.step)"
" AS step, t.name, s.stack, s.flags & 1 AS dealt, s.flags >> 1 & 1 AS whole,"
" s.flags >> 2 & 1 AS waiting, f.name AS fragment, f.stage, f.microbatch,"
" s.time_ns IN (SELECT time_ns FROM v_path) AS critical"
" FROM samples s JOIN threads t ON t.id = s.thread LEFT JOIN fragments f ON f.id = s.fragment"
" WHERE s.state = 0;"

"CREATE VIEW v_gauges AS SELECT r.time_ns, g.name, g.label, r.value, t.pid, t.tid,"
" iif((SELECT windowed FROM v_run), (SELECT (r.time_ns - origin_ns) / window_ns FROM run), r.step)"
" AS step FROM readings r JOIN gauges g ON g.id = r.gauge JOIN threads t ON t.id = r.thread;"

"CREATE VIEW v_frames AS SELECT s.id AS stack, s.parent AS caller, f.name, f.kind, f.module,"
" f.source, f.line FROM stacks s JOIN frames f ON f.id = s.frame;"

"CREATE VIEW v_steps AS SELECT s.number AS step, p.source, p.name AS site, s.start_ns, s.end_ns,"
" s.serial_ns FROM steps s JOIN sites p ON p.id = s.site"
" WHERE p.named = (SELECT max(named) FROM sites);"

"CREATE VIEW v_arrivals AS SELECT s.number AS step, t.pid, t.tid, t.name, a.cpu, a.arrive_ns,"
" a.wait_ns, " EACH_PART(PART_COLUMN) " c.name AS preempted_by"
" FROM shares a JOIN steps s ON s.id = a.step JOIN sites p ON p.id = s.site"
" JOIN threads t ON t.id = a.thread LEFT JOIN tasks c ON c.id = a.preempted_by"
" WHERE p.named = (SELECT max(named) FROM sites);"

"CREATE VIEW v_windows AS SELECT w.number AS step, t.pid, t.tid, t.name, w.cpu, " EACH_PART(PART_COLUMN)
" c.name AS preempted_by FROM windows w JOIN threads t ON t.id = w.thread"
" LEFT JOIN tasks c ON c.id = w.preempted_by;";

/* Whoever edits the samples with SQL makes their sums wrong. Our own writer runs no triggers. */
#define VOIDS_SUMS(change) "CREATE TRIGGER on_" change " AFTER " change " ON samples"              \
" WHEN (SELECT summed FROM run) BEGIN UPDATE run SET summed = 0; END;"

static const char triggers[] = VOIDS_SUMS("insert") VOIDS_SUMS("update") VOIDS_SUMS("delete");

#define START "(SELECT start_ns FROM run)"

static const char before_pruning[] =
/* The oldest count that stays takes in some of the samples that go. */
"UPDATE counts SET value = max(0, value - (SELECT count(*) FROM samples WHERE state = 0 AND"
" time_ns < " START " AND time_ns > (SELECT coalesce(max(time_ns), 0) FROM counts"
" WHERE name = 'taken' AND time_ns <= " START ")))"
" WHERE rowid = (SELECT min(rowid) FROM counts WHERE name = 'taken' AND time_ns > " START ");"
"UPDATE step_sums SET samples = samples - gone.count FROM (SELECT 0 AS windowed, step,"
" count(*) AS count FROM samples WHERE time_ns < " START " AND state = 0 GROUP BY 2 UNION ALL"
" SELECT 1, max(time_ns - origin_ns, 0) / window_ns, count(*) FROM run, samples"
" WHERE time_ns < start_ns AND state = 0 GROUP BY 2) AS gone"
" WHERE gone.windowed = step_sums.windowed AND gone.step = step_sums.step;";

static const char after_pruning[] =
"DELETE FROM sums WHERE until_ns NOT IN (SELECT until_ns FROM stretches);"
"DELETE FROM step_sums WHERE NOT samples;"
"DELETE FROM counts WHERE time_ns <= " START ";"
"DELETE FROM cpu_times WHERE time_ns <= " START ";"
"DELETE FROM windows WHERE number < (SELECT (start_ns - origin_ns) / window_ns FROM run);"
/* A named one stays, since it says what kind of steps the run has. */
"DELETE FROM sites WHERE NOT named AND id NOT IN (SELECT site FROM steps);"
"DELETE FROM gauges WHERE id NOT IN (SELECT gauge FROM readings);"
/* A step can outlast a worker, and a sample can land in a thread's exit. */
"DELETE FROM threads WHERE end_ns < (SELECT min(start_ns) FROM (SELECT start_ns FROM run"
" UNION ALL SELECT start_ns FROM steps))"
" AND id NOT IN (SELECT thread FROM samples UNION SELECT thread FROM windows);"
/* The last stays, so that a number that an open step still holds never names another. */
"DELETE FROM tasks WHERE used_ns < " START " AND id NOT IN (SELECT preempted_by FROM windows"
" UNION SELECT feeder FROM inputs UNION SELECT max(id) FROM tasks);"
"WITH RECURSIVE used(id) AS (SELECT stack FROM samples UNION SELECT parent FROM stacks"
" JOIN used USING (id) WHERE parent NOT NULL) DELETE FROM stacks WHERE id NOT IN used;"
"DELETE FROM frames WHERE id NOT IN (SELECT frame FROM stacks);";
/* clang-format on */

/* A key of one column is the row's id. With more, the table is kept in their order instead. */
static void add_table(GString *sql, const struct table *table)
{
	bool has_row_id = !table->key || !strchr(table->key, ',');

	g_string_append_printf(sql, "CREATE TABLE %s(", table->name);
	for (int i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		g_string_append_printf(sql, "%s%s %s", i ? ", " : "", column->name,
				       g_strcmp0(column->name, table->key) == 0
					       ? "INTEGER PRIMARY KEY"
				       : column->type == COLUMN_TEXT || column->names ? "TEXT"
										      : "INT");
	}
	if (has_row_id)
		g_string_append(sql, ");");
	else
		g_string_append_printf(sql, ", PRIMARY KEY(%s)) WITHOUT ROWID;", table->key);
}

char *schema_creation(void)
{
	GString *sql = g_string_new(NULL);

	g_string_printf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;",
			RECORDING_APPLICATION_ID, RECORDING_FORMAT_VERSION);
	for (enum table_id id = 0; id < TABLE_COUNT; id++)
		if (id != TABLE_share)
			add_table(sql, &tables[id]);
	shares_add_view(sql);
	g_string_append(sql, views);
	g_string_append(sql, triggers);
	return g_string_free(sql, false);
}

char *schema_insertion(const struct table *table, int rows)
{
	GString *sql = g_string_new(NULL);

	/* OR FAIL spares SQLite a journal of the statement. Any failure ends the recording. */
	g_string_printf(sql, "INSERT OR FAIL INTO %s VALUES (?", table->name);
	for (int i = 1; i < rows * table->column_count; i++)
		g_string_append(sql, i % table->column_count ? ", ?" : "), (?");
	g_string_append_c(sql, ')');
	if (table->conflict)
		g_string_append_printf(sql, " ON CONFLICT DO %s", table->conflict);
	for (int part = 0; table->adds_parts && part < PART_COUNT; part++)
		g_string_append_printf(sql, ", %1$s = %1$s + excluded.%1$s",
				       part_table[part].field);
	return g_string_free(sql, false);
}

char *schema_pruning(void)
{
	GString *sql = g_string_new(before_pruning);

	for (enum table_id id = 0; id < TABLE_COUNT; id++)
		if (tables[id].pruned_by)
			g_string_append_printf(sql, "DELETE FROM %s WHERE %s < " START ";",
					       tables[id].name, tables[id].pruned_by);
	return g_string_free(g_string_append(sql, after_pruning), false);
}
