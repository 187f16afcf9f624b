#include "compare/compare.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "madeup.h"
#include "output/flame_layout.h"
#include "report/diagnose.h"

#define STEP_NS 1e7
#define WORKERS 4
#define STENCIL_SHARE 0.375 /* of a made-up worker's usual time */
#define PAIRS 12

#define JOB(...) (&(struct madeup){ .seed = __VA_ARGS__ })
#define EVERYONE(size, code) .faults = { { size, FAULT_ON_EVERYONE, .function = (code) } }
#define assert_near(value, expected, share)                                                        \
	assert_float_equal(((double)(value)), ((double)(expected)), ((expected) * (share)))

static struct compared_run run_of(const struct madeup *options)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-comparison-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "job.cprof", NULL);

	assert_true(madeup_write(options, path, NULL));
	struct compared_run run = { .job = job_open((const char *[]){ path, NULL }, NULL) };

	assert_non_null(run.job);
	run.diagnosis = diagnose(run.job, &(struct diagnose_options){ .threads = 1 }, NULL);
	assert_non_null(run.diagnosis);
	g_unlink(path);
	g_rmdir(folder);
	return run;
}

static struct comparison *compare_at(double floor, const struct madeup *before,
				     const struct madeup *after)
{
	return comparison_create((struct compared_run[]){ run_of(before), run_of(after) },
				 &(struct selection){ 0 }, floor);
}

static struct comparison *compare(const struct madeup *before, const struct madeup *after)
{
	return compare_at(DEFAULT_NOISE_FLOOR, before, after);
}

static void release(struct comparison **comparison)
{
	for (int side = 0; side < SIDES; side++) {
		diagnosis_destroy((struct diagnosis *)(*comparison)->runs[side].diagnosis);
		job_close((*comparison)->runs[side].job);
	}
	comparison_destroy(*comparison);
}

#define scoped_comparison __attribute__((cleanup(release))) struct comparison *

static const struct measure *only_function(const struct comparison *comparison, const char *name,
					   enum change change)
{
	const struct function_change *first = (const void *)comparison->functions->data;

	assert_int_equal(comparison->functions->len, 1);
	assert_string_equal(first->frame.name, name);
	assert_int_equal(first->self.change, change);
	return &first->self;
}

static const struct finding_change *finding_at(const struct comparison *comparison, guint index,
					       enum fate fate)
{
	assert_true(index < comparison->findings->len);
	const struct finding_change *finding =
		&g_array_index(comparison->findings, struct finding_change, index);

	assert_string_equal(fate_names[finding->fate], fate_names[fate]);
	return finding;
}

static void one_program_shows_no_change_under_any_noise(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < PAIRS; seed++) {
		enum noise noise = seed % (NOISE_DRIFTING + 1);
		scoped_comparison found = compare(JOB(seed, .steps = 200, .noise = noise),
						  JOB(seed + PAIRS, .steps = 200, .noise = noise));

		assert_false(found->changed);
		assert_true(g_str_has_prefix(found->verdict, "No change."));
	}
}

static void sampling_noise_alone_is_no_change_even_without_a_floor(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < PAIRS; seed++) {
		scoped_comparison found =
			compare_at(0, JOB(seed, .steps = 100, .frequency_hz = 499),
				   JOB(seed + PAIRS, .steps = 30, .frequency_hz = 9));

		assert_int_equal(found->functions->len, 0);
		assert_non_null(found->caveat);
	}
}

static void a_function_twice_as_slow_is_the_only_change(G_GNUC_UNUSED void **state)
{
	scoped_comparison found = compare(JOB(1), JOB(2, EVERYONE(STENCIL_SHARE, "relax;stencil")));
	const struct measure *stencil = only_function(found, "stencil", CHANGE_GREW);

	assert_near(stencil->ns[BEFORE], WORKERS * STENCIL_SHARE * STEP_NS, 0.1);
	assert_near(stencil->ns[AFTER], 2 * WORKERS * STENCIL_SHARE * STEP_NS, 0.1);
	assert_near(measure_growth_ns(&found->step_times[STEP_MEAN]), STENCIL_SHARE * STEP_NS, 0.1);
	assert_true(g_str_has_prefix(found->verdict, "Slower"));
}

static void a_helper_that_grew_under_one_caller_is_put_down_to_it(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1, EVERYONE(0.2, "norm;dot")), JOB(2, EVERYONE(0.4, "norm;dot")));

	assert_near(only_function(found, "norm", CHANGE_GREW)->ns[AFTER], WORKERS * 0.4 * STEP_NS,
		    0.1);
	assert_string_equal(g_array_index(found->functions, struct function_change, 0).callee,
			    "dot");
}

static void a_helper_that_grew_under_every_caller_is_named_itself(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1, EVERYONE(0.25, "norm;dot")),
			JOB(2, EVERYONE(0.25, "norm;dot"), .step_ns = 2 * (int64_t)STEP_NS));
	const struct function_change *first = (const void *)found->functions->data;

	assert_string_equal(first->frame.name, "dot");
	assert_null(first->callee);
}

static void a_function_that_grew_under_its_main_caller_names_it(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1, EVERYONE(1, "norm;dot")), JOB(2, EVERYONE(2, "norm;dot")));
	const struct function_change *first = (const void *)found->functions->data;

	assert_string_equal(first->frame.name, "dot");
	assert_string_equal(first->caller, "norm");
}

static void rates_and_lengths_need_not_be_alike(G_GNUC_UNUSED void **state)
{
	scoped_comparison found = compare(
		JOB(1, .steps = 150, .frequency_hz = 997, EVERYONE(STENCIL_SHARE, "relax;stencil")),
		JOB(2, .steps = 900, .frequency_hz = 49));

	assert_near(only_function(found, "stencil", CHANGE_SHRANK)->ns[AFTER],
		    WORKERS * STENCIL_SHARE * STEP_NS, 0.1);
	assert_true(g_str_has_prefix(found->verdict, "Faster"));
}

static void spinning_at_a_barrier_is_not_work(G_GNUC_UNUSED void **state)
{
	scoped_comparison found = compare(
		JOB(1), JOB(2, .faults = { { 1, FAULT_ON_WORKER, 2, .function = "extra" } }));

	assert_near(only_function(found, "extra", CHANGE_GREW)->ns[AFTER], STEP_NS, 0.1);
	assert_near(found->work.ns[AFTER], (WORKERS + 1) * STEP_NS, 0.05);
}

static void a_difference_below_the_floor_shows_only_with_a_lower_one(G_GNUC_UNUSED void **state)
{
	const struct madeup *slower = JOB(2, .step_ns = (int64_t)(1.07 * STEP_NS));
	scoped_comparison usual = compare(JOB(1), slower);
	scoped_comparison strict = compare_at(0.02, JOB(1), slower);

	assert_false(usual->changed);
	assert_int_equal(strict->step_times[STEP_MEAN].change, CHANGE_GREW);
}

static void one_long_stall_is_not_a_slower_program(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1), JOB(2, .faults = { { 150, FAULT_ON_EVERYONE, .every = 300 } }));

	assert_true(found->step_times[STEP_MEAN].ns[AFTER] > 1.3 * STEP_NS);
	assert_false(found->changed);
}

static void frequent_slow_steps_widen_the_spread_but_not_the_median(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1), JOB(2, .faults = { { 1, FAULT_ON_EVERYONE, .every = 5 } }));

	assert_int_equal(found->step_times[STEP_SPREAD].change, CHANGE_GREW);
	assert_int_equal(found->step_times[STEP_MEDIAN].change, CHANGE_NONE);
}

static void a_finding_stays_when_only_its_thread_is_another(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1, .faults = { { 0.5, FAULT_ON_WORKER, 1, .function = "extra" } }),
			JOB(2, .faults = { { 0.5, FAULT_ON_WORKER, 3, .function = "extra" } }));

	assert_int_equal(found->findings->len, 1);
	assert_string_equal(finding_at(found, 0, FATE_STAYED)->cause, "more-work");
	assert_false(found->changed);
}

static void a_finding_in_another_place_went_and_came(G_GNUC_UNUSED void **state)
{
	scoped_comparison found = compare(
		JOB(1, .roaming = true, .faults = { { 0.5, FAULT_ON_CPU, 1, PART_PREEMPTED } }),
		JOB(2, .roaming = true, .faults = { { 0.5, FAULT_ON_CPU, 3, PART_PREEMPTED } }));

	assert_string_equal(finding_at(found, 0, FATE_CAME)->place, "CPU 3");
	assert_string_equal(finding_at(found, 1, FATE_WENT)->place, "CPU 1");
	assert_int_equal(found->functions->len, 0);
	assert_false(found->changed); /* it is the load that moved */
}

static void steps_slowed_by_other_load_come_with_a_warning(G_GNUC_UNUSED void **state)
{
	scoped_comparison found =
		compare(JOB(1), JOB(2, .faults = { { 0.5, FAULT_ON_CPU, 1, PART_PREEMPTED } }));

	assert_int_equal(found->step_times[STEP_MEAN].change, CHANGE_GREW);
	assert_false(found->changed);
	assert_true(g_str_has_prefix(found->verdict, "No change in the program"));
	assert_non_null(found->caveat);
	assert_true(g_str_has_suffix(found->caveat, "for 0 a step before, and 5.0 ms after."));
}

#define STOLEN .bursts = { .share = 0.3, .part = PART_STEAL }

static void steal_slows_the_steps_with_a_warning_and_grows_no_function(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < PAIRS; seed++) {
		scoped_comparison found = compare(JOB(seed), JOB(seed + PAIRS, STOLEN));

		assert_int_equal(found->step_times[STEP_MEAN].change, CHANGE_GREW);
		assert_int_equal(found->functions->len, 0);
		assert_int_equal(found->findings->len, 0);
		assert_true(
			g_str_has_prefix(found->caveat ?: "", "That may be the machine's load"));
	}
}

static void commands_that_exited_are_compared_whole_under_steal(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < PAIRS; seed++) {
		scoped_comparison found =
			compare(JOB(seed, .steps = 40, .steps_unseen = true, .exits = true, STOLEN),
				JOB(seed + PAIRS, .steps = 200, .steps_unseen = true, .exits = true,
				    STOLEN));

		assert_int_equal(found->basis, BASIS_RUN);
		assert_near(found->work.ns[AFTER] / found->work.ns[BEFORE], 5, 0.2);
	}
}

static void a_huge_flame_keeps_few_boxes_each_on_its_caller(G_GNUC_UNUSED void **state)
{
	g_autoptr(flame_t) flame = flame_create();
	g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);

	for (int line = 1; line <= 100; line++) {
		struct flame_node *node = flame_node(flame, ROOT_NODE);

		for (int depth = 0; depth < 400; depth++)
			node = flame_child(flame, node,
					   &(struct frame){ FRAME_NATIVE, line, "recurse",
							    .source = "deep.c" });
		node->self[AFTER] = 1;
	}
	flame->sample_ns[AFTER] = 1;
	struct flame_layout layout = flame_lay_out(flame, 0.001);
	g_autoptr(GArray) boxes = layout.boxes;

	assert_in_range(boxes->len, 1000, 5000);
	assert_int_equal(boxes->len + layout.left_out, flame->nodes->len);
	array_each(struct flame_box, box, boxes) {
		g_hash_table_add(kept, (void *)box->node);
		assert_true(g_hash_table_contains(kept, flame_node(flame, box->node->parent)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(one_program_shows_no_change_under_any_noise),
		cmocka_unit_test(sampling_noise_alone_is_no_change_even_without_a_floor),
		cmocka_unit_test(a_function_twice_as_slow_is_the_only_change),
		cmocka_unit_test(a_helper_that_grew_under_one_caller_is_put_down_to_it),
		cmocka_unit_test(a_helper_that_grew_under_every_caller_is_named_itself),
		cmocka_unit_test(a_function_that_grew_under_its_main_caller_names_it),
		cmocka_unit_test(rates_and_lengths_need_not_be_alike),
		cmocka_unit_test(spinning_at_a_barrier_is_not_work),
		cmocka_unit_test(a_difference_below_the_floor_shows_only_with_a_lower_one),
		cmocka_unit_test(one_long_stall_is_not_a_slower_program),
		cmocka_unit_test(frequent_slow_steps_widen_the_spread_but_not_the_median),
		cmocka_unit_test(a_finding_stays_when_only_its_thread_is_another),
		cmocka_unit_test(a_finding_in_another_place_went_and_came),
		cmocka_unit_test(steps_slowed_by_other_load_come_with_a_warning),
		cmocka_unit_test(steal_slows_the_steps_with_a_warning_and_grows_no_function),
		cmocka_unit_test(commands_that_exited_are_compared_whole_under_steal),
		cmocka_unit_test(a_huge_flame_keeps_few_boxes_each_on_its_caller),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
