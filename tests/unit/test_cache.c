#include "diagnosis/diagnosis_json.h"
#include "madeup.h"
#include "report/cache.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static char *folder, *recording, *cache;

static void record(int slow_worker, int steps)
{
	struct madeup job = { .seed = 1,
			      .steps = steps,
			      .faults = { { 0.5, FAULT_ON_WORKER, slow_worker,
					    .function = "extra" } } };

	assert_true(madeup_write(&job, recording, NULL));
}

static int set_up(G_GNUC_UNUSED void **state)
{
	folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	recording = g_build_filename(folder, "run.cprof", NULL);
	cache = g_strconcat(recording, ".cache", NULL);
	record(1, 100);
	return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
	g_remove(cache);
	g_remove(recording);
	int left_over = g_rmdir(folder);

	g_free(cache);
	g_free(recording);
	g_free(folder);
	return left_over;
}

static struct diagnosis *ask(struct diagnose_options options)
{
	g_autoptr(job_t) job = job_open((const char *[]){ recording, NULL }, NULL);
	struct diagnosis *diagnosis = diagnose_cached(job, &options, NULL);

	assert_non_null(diagnosis);
	return diagnosis;
}

static void assert_answer(bool cached, int slow_worker)
{
	g_autoptr(diagnosis_t) diagnosis = ask((struct diagnose_options){ 0 });

	assert_int_equal(diagnosis->cached, cached);
	assert_int_equal(g_array_index(diagnosis->stragglers, struct straggler, 0).place.tid,
			 MADEUP_FIRST_TID + slow_worker);
}

static void the_second_answer_is_the_first_in_every_field(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) first = ask((struct diagnose_options){ .threads = 1 });
	g_autoptr(diagnosis_t) second = ask((struct diagnose_options){ .threads = 4 });

	assert_true(!first->cached && second->cached);
	second->cached = false;
	g_autoptr(json_t) a = diagnosis_to_full_json(first);
	g_autoptr(json_t) b = diagnosis_to_full_json(second);

	assert_true(json_equal(a, b));
}

static void each_filter_has_an_entry_of_its_own(G_GNUC_UNUSED void **state)
{
	struct diagnose_options filtered = { 0 };

	ranges_parse("10-49", &filtered.selection.steps);
	for (int again = 0; again < 2; again++) {
		g_autoptr(diagnosis_t) part = ask(filtered);

		assert_int_equal(part->cached, again);
		assert_int_equal(part->steps.count, 40);
		assert_answer(again, 1);
	}
	selection_clear(&filtered.selection);
}

static void another_recordings_cache_under_the_same_name_is_not_used(G_GNUC_UNUSED void **state)
{
	g_autofree char *old = NULL;

	assert_answer(false, 1);
	assert_true(g_file_get_contents(cache, &old, NULL, NULL));
	record(2, 100);
	assert_true(g_file_set_contents(cache, old, -1, NULL));
	assert_answer(false, 2);
}

static void a_damaged_cache_is_computed_anew(G_GNUC_UNUSED void **state)
{
	g_autofree char *text = NULL;
	gsize length;

	assert_answer(false, 1);
	assert_true(g_file_get_contents(cache, &text, &length, NULL));
	assert_true(g_file_set_contents(cache, text, (gssize)length / 2, NULL));
	assert_answer(false, 1);
	strstr(text, "\"tid\":1001")[strlen("\"tid\":100")] = '3'; /* still valid JSON */
	assert_true(g_file_set_contents(cache, text, -1, NULL));
	assert_answer(false, 1);
	assert_answer(true, 1);
}

static void a_folder_or_fifo_in_its_place_is_no_failure(G_GNUC_UNUSED void **state)
{
	assert_int_equal(mkdir(cache, 0700), 0);
	assert_answer(false, 1);
	assert_answer(false, 1);
	assert_int_equal(g_rmdir(cache) || mkfifo(cache, 0600), 0);
	assert_answer(false, 1);
}

static void a_result_cut_short_says_so_and_is_not_kept(G_GNUC_UNUSED void **state)
{
	record(1, 2000);
	g_autoptr(diagnosis_t) part = ask((struct diagnose_options){ .deadline_ns = 1 });

	assert_false(part->coverage.complete);
	assert_true(part->coverage.steps > 0 && part->coverage.steps < 0.1);
	assert_float_equal(part->coverage.steps * 2000, part->steps.count, 0.5);
	assert_non_null(strstr(part->caveat, "deadline"));
	assert_int_equal(part->samples.lost, 0);
	assert_answer(false, 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(the_second_answer_is_the_first_in_every_field),
		CASE(each_filter_has_an_entry_of_its_own),
		CASE(another_recordings_cache_under_the_same_name_is_not_used),
		CASE(a_damaged_cache_is_computed_anew),
		CASE(a_folder_or_fifo_in_its_place_is_no_failure),
		CASE(a_result_cut_short_says_so_and_is_not_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
