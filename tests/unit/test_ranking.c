/* What becomes of the findings of several detectors. */
#include "findings/ranking.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "madeup.h"

static const struct detector first, second, of_input = { .explains = 1 << CAUSE_BLOCKED };

struct bench {
	struct analysis analysis;
	struct detections detections;
	char *folder, *path;
};

static int set_up(void **state)
{
	struct bench *bench = *state = g_new0(struct bench, 1);

	bench->folder = g_dir_make_tmp("cprof-ranking-XXXXXX", NULL);
	bench->path = g_build_filename(bench->folder, "job.cprof", NULL);
	assert_true(madeup_write(&(struct madeup){ .steps = 4 }, bench->path, NULL));
	bench->analysis.job = job_open((const char *[]){ bench->path, NULL }, NULL);
	bench->analysis.diagnosis = diagnosis_create();
	bench->detections = (struct detections){ .analysis = &bench->analysis,
						 .diagnosis = bench->analysis.diagnosis,
						 .all = g_ptr_array_new_with_free_func(g_free) };
	return 0;
}

static int tear_down(void **state)
{
	struct bench *bench = *state;

	g_ptr_array_unref(bench->detections.all);
	diagnosis_destroy(bench->analysis.diagnosis);
	job_close(bench->analysis.job);
	g_remove(bench->path);
	g_rmdir(bench->folder);
	g_free(bench->path);
	g_free(bench->folder);
	g_free(bench);
	return 0;
}

static struct finding *add(struct bench *bench, const struct detector *detector,
			   enum finding_kind kind, double saving)
{
	bench->detections.detector = detector;
	struct finding *finding = finding_add(&bench->detections, kind, EVIDENCE_SAMPLES);

	finding->saving = saving;
	return finding;
}

static struct finding *add_late(struct bench *bench, const struct detector *detector,
				enum evidence evidence, struct straggler straggler)
{
	straggler.place.host = "n1";
	straggler.place.name = "solver";
	straggler.functions = straggler.stack =
		diagnosis_array(bench->analysis.diagnosis, sizeof(char *));
	bench->detections.detector = detector;
	return finding_add_straggler(&bench->detections, &straggler, evidence);
}

#define LATE(id, why, share)                                                                       \
	((struct straggler){ .place.tid = (id), .cause = (why), .saving = (share) })

static const struct finding *rank(struct bench *bench, guint findings, guint stragglers)
{
	const struct diagnosis *diagnosis = bench->analysis.diagnosis;

	rank_findings(&bench->detections);
	assert_int_equal(diagnosis->findings->len, findings);
	assert_int_equal(diagnosis->stragglers->len, stragglers);
	return (const void *)diagnosis->findings->data;
}

static void the_largest_saving_leads_whoever_found_it(void **state)
{
	add_late(*state, &first, EVIDENCE_STEPS, LATE(7, CAUSE_MORE_WORK, 0.02));
	add(*state, &second, FINDING_SERIAL, 0.2);
	add(*state, &second, FINDING_LOCK, 0.4);
	const struct finding *found = rank(*state, 3, 1);

	assert_int_equal(found[0].kind, FINDING_LOCK);
	assert_int_equal(found[1].kind, FINDING_SERIAL);
	assert_int_equal(found[2].kind, FINDING_STRAGGLER);
}

static void a_trifle_never_leads_but_stays_a_straggler(void **state)
{
	add_late(*state, &first, EVIDENCE_STEPS, LATE(7, CAUSE_MORE_WORK, 0.049));
	add(*state, &second, FINDING_LOCK, 0.03);
	rank(*state, 0, 1);
}

static void of_two_reports_of_one_reason_the_better_evidence_stays(void **state)
{
	add_late(*state, &first, EVIDENCE_SAMPLES, LATE(7, CAUSE_MORE_WORK_OR_SLOW_CORE, 0.5));
	add_late(*state, &second, EVIDENCE_PATH, LATE(7, CAUSE_MORE_WORK, 0.3));
	const struct finding *found = rank(*state, 1, 1);

	assert_int_equal(found->evidence, EVIDENCE_PATH);
	assert_int_equal(found->cause, CAUSE_MORE_WORK);
	assert_float_equal(found->saving, 0.3, 1e-6);
}

static void another_thread_or_cause_is_another_reason(void **state)
{
	add_late(*state, &first, EVIDENCE_STEPS, LATE(7, CAUSE_MORE_WORK, 0.3));
	add_late(*state, &second, EVIDENCE_PATH, LATE(8, CAUSE_MORE_WORK, 0.3));
	add_late(*state, &second, EVIDENCE_PATH, LATE(7, CAUSE_PREEMPTED, 0.3));
	rank(*state, 3, 3);
}

static void input_takes_the_place_of_the_straggler_that_it_blocks(void **state)
{
	add_late(*state, &first, EVIDENCE_STEPS, LATE(7, CAUSE_BLOCKED, 0.3));
	add_late(*state, &first, EVIDENCE_STEPS, LATE(8, CAUSE_BLOCKED, 0.1));
	add(*state, &of_input, FINDING_INPUT, 0.4)->place.tid = 7;
	const struct finding *found = rank(*state, 2, 2);

	assert_int_equal(found[0].kind, FINDING_INPUT);
	assert_float_equal(found[0].saving, 0.3, 1e-6);
	assert_int_equal(found[1].place.tid, 8);
}

static void a_short_wait_for_input_does_not_explain_a_long_sleep(void **state)
{
	add_late(*state, &first, EVIDENCE_STEPS, LATE(7, CAUSE_BLOCKED, 0.5));
	add(*state, &of_input, FINDING_INPUT, 0.1)->place.tid = 7;
	assert_int_equal(rank(*state, 2, 1)->kind, FINDING_STRAGGLER);
}

static void a_straggler_found_without_steps_is_among_the_stragglers(void **state)
{
	struct bench *bench = *state;

	add_late(bench, &first, EVIDENCE_PATH, LATE(7, CAUSE_MORE_WORK, 0.3));
	const struct finding *found = rank(bench, 1, 1);
	const struct straggler *listed = (const void *)bench->analysis.diagnosis->stragglers->data;

	assert_null(listed->site);
	assert_string_equal(listed->text, found->text);
	assert_non_null(strstr(found->text,
			       "it does more work. Doing away with the excess would save 30%"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_largest_saving_leads_whoever_found_it),
		TEST(a_trifle_never_leads_but_stays_a_straggler),
		TEST(of_two_reports_of_one_reason_the_better_evidence_stays),
		TEST(another_thread_or_cause_is_another_reason),
		TEST(input_takes_the_place_of_the_straggler_that_it_blocks),
		TEST(a_short_wait_for_input_does_not_explain_a_long_sleep),
		TEST(a_straggler_found_without_steps_is_among_the_stragglers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
