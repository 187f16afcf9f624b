/* Damage that tests/fuzz does not reach in a seeded run, or must not refuse. */
#include "diagnosis/diagnosis_json.h"
#include "madeup.h"
#include "report/diagnose.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define WITHOUT_STEPS "DELETE FROM steps; DELETE FROM counts;"
#define ROWS(count) "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT " #count ")"

static char *folder, *path;

static int set_up(G_GNUC_UNUSED void **state)
{
	folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	path = g_build_filename(folder, "run.cprof", NULL);
	return !madeup_write(&(struct madeup){ .steps = 20 }, path, NULL);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
	int left_over = g_remove(path) || g_rmdir(folder);

	g_free(path);
	g_free(folder);
	return left_over;
}

/* Gives the first value of the last row, if there is one. */
static int64_t execute(const char *sql)
{
	int64_t number = 0;
	sqlite3_stmt *statement;
	sqlite3 *db;

	sqlite3_open(path, &db);
	while (*sql) {
		assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &statement, &sql), SQLITE_OK);
		while (sqlite3_step(statement) == SQLITE_ROW)
			number = sqlite3_column_int64(statement, 0);
		assert_int_equal(sqlite3_finalize(statement), SQLITE_OK);
	}
	sqlite3_close(db);
	return number;
}

static struct diagnosis *examine(GError **error)
{
	g_autoptr(job_t) job = job_open((const char *[]){ path, NULL }, error);

	return job ? diagnose(job, &(struct diagnose_options){ 0 }, error) : NULL;
}

static void assert_refused(const char *why)
{
	g_autoptr(GError) error = NULL;

	assert_null(examine(&error));
	if (!strstr(error->message, why))
		fail_msg("'%s' does not say '%s'", error->message, why);
}

static void a_length_that_no_rows_bear_out_is_refused(G_GNUC_UNUSED void **state)
{
	execute(WITHOUT_STEPS "UPDATE run SET end_ns = start_ns + 16000000 * window_ns");
	assert_refused("far longer than what it holds");
	execute("UPDATE run SET end_ns = start_ns + 10000000, window_ns = 1;"
		"INSERT INTO counts SELECT end_ns, 'own-cpu-ns', 1 FROM run");
	assert_refused("far longer than what it holds");
}

static void a_recorder_that_was_stopped_for_long_keeps_its_windows(G_GNUC_UNUSED void **state)
{
	execute(WITHOUT_STEPS "UPDATE run SET end_ns = start_ns + 100 * 1000000000 - 1,"
			      " window_ns = 1000000;"
			      "INSERT INTO counts SELECT end_ns, 'own-cpu-ns', 1 FROM run");
	g_autoptr(diagnosis_t) diagnosis = examine(NULL);

	assert_non_null(diagnosis);
	assert_int_equal(diagnosis->steps.count, 100000);
}

static void a_list_of_workers_that_is_damaged_is_refused(G_GNUC_UNUSED void **state)
{
	static const char *const texts[] = { "",	  "[",
					     "[[1,0,5]",  "[[1,,5]]",
					     "[[1,0.5]]", "[[2],[1]]",
					     "[[1],[1]]", "[[1,0,12345678901234567890]]",
					     "[1]" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
		g_autofree char *sql =
			g_strdup_printf("UPDATE steps SET shares = '%s' WHERE id = 7", texts[i]);

		execute(sql);
		assert_refused("list of workers is damaged");
	}
}

static void
a_shares_fields_are_found_by_name_and_one_that_it_lacks_is_zero(G_GNUC_UNUSED void **state)
{
	execute("UPDATE run SET share_fields = 'thread,steal_ns,future_ns,arrive_ns,cpu';"
		"UPDATE steps SET start_ns = 100, shares = '[[3,7,99,-4]]'");
	struct reader *reader = reader_open(path, NULL);
	int count = 0;

	rows_each(share, row, reader)
		count += row->thread == 3 && row->part_ns[PART_STEAL] == 7 &&
			 sum_of_parts(row->part_ns) == 7 && row->arrive_ns == 96 && !row->cpu;
	reader_close(reader);
	assert_int_equal(count, 20);
}

static int64_t root_page(const char *table)
{
	g_autofree char *sql =
		g_strdup_printf("SELECT rootpage FROM sqlite_schema WHERE name = '%s'", table);

	return execute(sql);
}

/* An interior page of a table, with some 250 children that are all one page. */
static void point_all_at(uint8_t *page, size_t page_bytes, uint32_t child)
{
	enum {
		CELLS = 250,
		CELL_BYTES = 5
	};
	struct __attribute__((packed)) {
		uint8_t type;
		uint16_t free_block, cells, content_at;
		uint8_t fragments;
		uint32_t last_child;
		uint16_t cells_at[CELLS];
	} header = { .type = 5,
		     .cells = GUINT16_TO_BE(CELLS),
		     .content_at = GUINT16_TO_BE(page_bytes - CELL_BYTES),
		     .last_child = GUINT32_TO_BE(child) };

	for (int i = 0; i < CELLS; i++)
		header.cells_at[i] = header.content_at;
	memset(page, 0, page_bytes);
	memcpy(page, &header, sizeof(header));
	memcpy(page + page_bytes - CELL_BYTES, page + 8, sizeof(child));
}

static void pages_that_lead_to_one_row_without_end_are_refused(G_GNUC_UNUSED void **state)
{
	static const char *const chain[] = { "counts", "a", "b", "c", "d", "e", "leaf" };
	size_t page_bytes = execute("CREATE TABLE a(x); CREATE TABLE b(x); CREATE TABLE c(x);"
				    "CREATE TABLE d(x); CREATE TABLE e(x);"
				    "CREATE TABLE leaf AS SELECT * FROM counts LIMIT 1;"
				    "PRAGMA page_size");
	g_autofree char *file = NULL;
	gsize bytes;

	assert_true(g_file_get_contents(path, &file, &bytes, NULL));
	for (size_t i = 1; i < G_N_ELEMENTS(chain); i++)
		point_all_at((uint8_t *)file + (root_page(chain[i - 1]) - 1) * page_bytes,
			     page_bytes, root_page(chain[i]));
	assert_true(g_file_set_contents(path, file, (gssize)bytes, NULL));
	assert_refused("more rows than it has room for");
}

static void a_cached_value_of_another_type_or_size_is_refused(G_GNUC_UNUSED void **state)
{
	static const char *const damage[] = { "{\"stragglers\": [0]}", "{\"verdict\": null}",
					      "{\"selected_samples\": -9223372036854775808}" };

	execute("INSERT INTO gauges VALUES (1, 'queue', '');"
		"INSERT INTO readings SELECT start_ns, 1, 1, 9223372036854775807, 0 FROM run");
	g_autoptr(diagnosis_t) diagnosis = examine(NULL);
	g_autoptr(json_t) sound = diagnosis_to_full_json(diagnosis);
	g_autoptr(diagnosis_t) copy = diagnosis_from_json(sound);

	assert_non_null(copy);
	assert_int_equal(g_array_index(copy->gauges, struct gauge, 0).levels.max, INT64_MAX);
	for (size_t i = 0; i < G_N_ELEMENTS(damage); i++) {
		g_autoptr(json_t) json = json_deep_copy(sound);

		assert_int_equal(json_object_update_new(json, json_loads(damage[i], 0, NULL)), 0);
		assert_null(diagnosis_from_json(json));
	}
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_length_that_no_rows_bear_out_is_refused),
		CASE(a_recorder_that_was_stopped_for_long_keeps_its_windows),
		CASE(a_list_of_workers_that_is_damaged_is_refused),
		CASE(a_shares_fields_are_found_by_name_and_one_that_it_lacks_is_zero),
		CASE(pages_that_lead_to_one_row_without_end_are_refused),
		CASE(a_cached_value_of_another_type_or_size_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
