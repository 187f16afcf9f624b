#include "madeup.h"
#include "report/diagnose.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define HOSTS 3

/* Writes each host's recording, edits the last one with `sql`, and diagnoses them together. */
static struct diagnosis *join(struct madeup job, const char *sql, GError **error)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	g_auto(GStrv) paths = g_new0(char *, HOSTS + 1);
	sqlite3 *db;

	job.hosts = HOSTS;
	job.workers = 4 * HOSTS;
	for (job.host = 0; job.host < HOSTS; job.host++) {
		job.clock_offset_ns = 60 * NS_PER_S * job.host;
		paths[job.host] = g_strdup_printf("%s/%d.cprof", folder, job.host);
		assert_true(madeup_write(&job, paths[job.host], NULL));
	}
	sqlite3_open(paths[HOSTS - 1], &db);
	assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);
	g_autoptr(job_t) joined = job_open((const char *const *)paths, NULL);
	struct diagnosis *diagnosis = diagnose(joined, &(struct diagnose_options){ 0 }, error);

	for (char **path = paths; *path; path++)
		g_remove(*path);
	g_rmdir(folder);
	return diagnosis;
}

static const struct straggler *only_straggler(const struct diagnosis *diagnosis)
{
	assert_int_equal(diagnosis->stragglers->len, 1);
	return &g_array_index(diagnosis->stragglers, struct straggler, 0);
}

static void a_slow_host_is_one_finding(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		join((struct madeup){ .faults = { { 0.4, FAULT_ON_HOST, .who = 1 } } }, "", NULL);

	assert_int_equal(only_straggler(diagnosis)->kind, KIND_HOST);
	assert_string_equal(only_straggler(diagnosis)->place.host, "node1");
	assert_int_equal(diagnosis->steps.count, 400);
}

static void one_bad_core_is_named_with_its_host(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = join(
		(struct madeup){ .faults = { { 0.5, FAULT_ON_CPU, 9, .part = PART_PREEMPTED } } },
		"", NULL);
	const struct straggler *found = only_straggler(diagnosis);

	assert_int_equal(found->kind, KIND_CPU);
	assert_string_equal(found->place.host, "node2");
	assert_int_equal(found->place.cpu, 1);
	assert_string_equal(found->delayed_by, MADEUP_OTHER_TASK);
	assert_string_equal(g_array_index(diagnosis->suggestions, struct suggestion, 0).rule,
			    "stranger-on-core");
}

static void a_healthy_job_gets_no_finding_and_no_suggestion(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis = join((struct madeup){ .seed = 3 }, "", NULL);

	assert_int_equal(diagnosis->stragglers->len + diagnosis->suggestions->len, 0);
}

/* Were its steps paired wrongly, the worker would not be the late one in the slow steps. */
static void
a_host_that_began_later_and_has_gaps_is_matched_step_for_step(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		join((struct madeup){ .faults = { { 5, FAULT_ON_WORKER, 10, .every = 17 } } },
		     "DELETE FROM steps WHERE id <= 37 OR id BETWEEN 201 AND 250;"
		     "UPDATE steps SET number = number - 37; UPDATE samples SET step = step - 37",
		     NULL);

	assert_int_equal(diagnosis->steps.count, 400 - 37 - 50);
	assert_int_equal(only_straggler(diagnosis)->pattern, PATTERN_RARE);
	array_each(struct slow_step, step, diagnosis->slow_steps.slowest)
		assert_true(step->place.tid == MADEUP_FIRST_TID + 10 &&
			    step->late_ns > 40 * NS_PER_MS);
}

static void recordings_that_do_not_belong_together_are_refused(G_GNUC_UNUSED void **state)
{
	static const char *const cases[][2] = {
		{ "UPDATE run SET frequency_hz = 999", "different -F" },
		{ "UPDATE run SET started_unix_ns = started_unix_ns + 86400e9", "different times" },
		{ "UPDATE sites SET source = 'openmp'", "has neither" },
		{ "UPDATE steps SET start_ns = 2 * start_ns, end_ns = 2 * end_ns", "same time" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(join((struct madeup){ .steps = 60 }, cases[i][0], &error));
		assert_non_null(strstr(error->message, cases[i][1]));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_slow_host_is_one_finding),
		cmocka_unit_test(one_bad_core_is_named_with_its_host),
		cmocka_unit_test(a_healthy_job_gets_no_finding_and_no_suggestion),
		cmocka_unit_test(a_host_that_began_later_and_has_gaps_is_matched_step_for_step),
		cmocka_unit_test(recordings_that_do_not_belong_together_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
