#include "summary/significance.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_near(double value, double expected)
{
	if (!(fabs(value - expected) <= 1e-3 * expected))
		fail_msg("%g is not %g", value, expected);
}

static void the_tail_of_t_matches_its_table(G_GNUC_UNUSED void **state)
{
	assert_near(t_tail(0, 7), 0.5);
	assert_near(t_tail(1, 1), 0.25);
	assert_near(t_tail(12.7062, 1), 0.025);
	assert_near(t_tail(6.9646, 2), 0.01);
	assert_near(t_tail(2.3534, 3), 0.05);
	assert_near(t_tail(4.6041, 4), 0.005);
	assert_near(t_tail(4.2968, 9), 0.001);
	assert_near(t_tail(3.8834, 19), 0.0005);
	assert_near(t_tail(-1.7291, 19), 0.95);
}

static void hits_follow_the_binomial_tail(G_GNUC_UNUSED void **state)
{
	assert_near(chance_of_hits(0, 10, 0.3), 1);
	assert_near(chance_of_hits(8, 10, 0.5), 56.0 / 1024);
	assert_near(chance_of_hits(5, 5, 0.25), 1.0 / 1024);
}

static void blocks_that_drift_prove_less_than_the_same_blocks_mixed(G_GNUC_UNUSED void **state)
{
	const double drifting[] = { .02, .03, .04, .05, .06, .07, .08, .09, .10, .11 };
	const double mixed[] = { .02, .11, .04, .09, .06, .07, .05, .08, .03, .10 };

	assert_true(chance_of_mean(mixed, 10) < 0.001);
	assert_true(chance_of_mean(drifting, 10) > 0.01);
}

static void one_block_or_an_early_worker_proves_nothing(G_GNUC_UNUSED void **state)
{
	assert_near(chance_of_mean((double[]){ 0.5 }, 1), 1);
	assert_near(chance_of_mean((double[]){ -0.1, -0.2, -0.1 }, 3), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tail_of_t_matches_its_table),
		cmocka_unit_test(hits_follow_the_binomial_tail),
		cmocka_unit_test(blocks_that_drift_prove_less_than_the_same_blocks_mixed),
		cmocka_unit_test(one_block_or_an_early_worker_proves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
