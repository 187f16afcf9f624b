/*
 * No file is ever rewritten. Each step says how a table of one format follows from the format
 * before, and a query goes through all the steps since the file's own. SQLite folds them into one.
 *
 * A new column or an optional table needs no step, and no new format, as what a file lacks is read
 * as zero. One is needed where something is renamed or changes its meaning.
 */
#include "recording/upgrades.h"

struct upgrade {
	int64_t format; /* that it leads to */
	const char *table;
	const char *old_table; /* if that had another name */
	const char *columns;   /* that it gains, in terms of the old ones */
};

/* Oldest first. */
static const struct upgrade upgrades[] = {
	{ .format = 2, .table = "tasks", .old_table = "culprits" },
	{ .format = 2,
	  .table = "samples",
	  .columns = "dealt | (whole << 1) | (waiting << 2) AS flags" },
	{ .format = 2,
	  .table = "shares",
	  .columns = "holder AS preempted_by, interrupt AS interrupted_by" },
	{ .format = 2, .table = "windows", .columns = "holder AS preempted_by" },
};

char *upgraded_table(int64_t format, const char *table)
{
	GString *sql = g_string_new(NULL);
	int depth = 0;

	for (size_t i = G_N_ELEMENTS(upgrades); i-- && upgrades[i].format > format;) {
		const struct upgrade *upgrade = &upgrades[i];

		if (!g_str_equal(upgrade->table, table))
			continue;
		if (upgrade->old_table)
			table = upgrade->old_table;
		if (upgrade->columns) {
			g_string_append_printf(sql, "(SELECT *, %s FROM ", upgrade->columns);
			depth++;
		}
	}
	g_string_append(sql, table);
	while (depth--)
		g_string_append_c(sql, ')');
	return g_string_free(sql, false);
}
