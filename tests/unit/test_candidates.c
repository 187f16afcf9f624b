/* A quick version of `make statistics`. */
#include "trial.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_worker_a_tenth_slower_is_found_among_2_to_256(G_GNUC_UNUSED void **state)
{
	for (int workers = 2; workers <= 256; workers *= 2) {
		struct madeup job = { .workers = workers, .faults = { { .size = 0.1, .who = 1 } } };
		int trials = MAX(64 / workers, 1);
		struct trial_counts counts = run_trials(&job, trials);

		assert_int_equal(counts.found, trials);
		assert_int_equal(counts.false_alarms, 0);
	}
}

static void a_hundred_steps_are_enough_to_find_it(G_GNUC_UNUSED void **state)
{
	struct madeup job = { .steps = 100, .faults = { { .size = 0.1, .who = 1 } } };

	assert_int_equal(run_trials(&job, 30).found, 30);
}

static void a_large_fault_is_found_through_any_noise(G_GNUC_UNUSED void **state)
{
	for (enum noise noise = 0; noise < NOISE_COUNT; noise++) {
		struct madeup job = { .workers = 2, .noise = noise, .faults = { { .size = 0.4 } } };

		assert_int_equal(run_trials(&job, 20).found, 20);
	}
}

static void a_tenth_more_is_found_through_drift_in_a_long_run(G_GNUC_UNUSED void **state)
{
	for (int workers = 2; workers <= 32; workers *= 4) {
		struct madeup job = { .workers = workers, .steps = 2000, .noise = NOISE_DRIFTING };

		job.faults[0].size = 0.1;
		assert_in_range(run_trials(&job, 10).found, 9, 10);
		job.faults[0].size = 0;
		for (job.noise = NOISE_HEAVY; job.noise <= NOISE_LINGERING; job.noise++)
			assert_int_equal(run_trials(&job, 10).false_alarms, 0);
	}
}

static void a_harmless_bias_is_let_be(G_GNUC_UNUSED void **state)
{
	struct madeup job = { .jitter = 0.001, .faults = { { .size = 0.02 } } };

	assert_int_equal(run_trials(&job, 5).found, 0);
}

static void independent_and_rotating_noise_name_at_most_one_in_a_hundred(G_GNUC_UNUSED void **state)
{
	assert_in_range(
		run_trials(&(struct madeup){ .noise = NOISE_INDEPENDENT }, 100).false_alarms, 0, 1);
	assert_in_range(run_trials(&(struct madeup){ .noise = NOISE_ROTATING }, 100).false_alarms,
			0, 1);
}

static void
drift_that_fools_a_plain_t_test_names_at_most_one_in_a_hundred(G_GNUC_UNUSED void **state)
{
	struct trial_counts counts = run_trials(&(struct madeup){ .noise = NOISE_DRIFTING }, 300);

	assert_in_range(counts.t_test_alarms, 9, 19);
	assert_in_range(counts.false_alarms, 0, 3);
}

/* Nothing within one worker's steps tells such drift from a fault, but the others' spread does. */
static void drift_as_long_as_the_run_seldom_names_one_of_many(G_GNUC_UNUSED void **state)
{
	struct trial_counts counts =
		run_trials(&(struct madeup){ .workers = 32, .noise = NOISE_LINGERING }, 100);

	assert_in_range(counts.t_test_alarms, 60, 100);
	assert_in_range(counts.false_alarms, 0, 4);
}

static void a_peer_that_truly_differs_hides_no_late_worker(G_GNUC_UNUSED void **state)
{
	struct madeup job = {
		.workers = 8, .faults = { { .size = 0.10, .who = 1 }, { .size = 0.11, .who = 2 } }
	};

	assert_int_equal(run_trials(&job, 10).found, 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_worker_a_tenth_slower_is_found_among_2_to_256),
		cmocka_unit_test(a_hundred_steps_are_enough_to_find_it),
		cmocka_unit_test(a_large_fault_is_found_through_any_noise),
		cmocka_unit_test(a_tenth_more_is_found_through_drift_in_a_long_run),
		cmocka_unit_test(a_harmless_bias_is_let_be),
		cmocka_unit_test(independent_and_rotating_noise_name_at_most_one_in_a_hundred),
		cmocka_unit_test(drift_that_fools_a_plain_t_test_names_at_most_one_in_a_hundred),
		cmocka_unit_test(drift_as_long_as_the_run_seldom_names_one_of_many),
		cmocka_unit_test(a_peer_that_truly_differs_hides_no_late_worker),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
