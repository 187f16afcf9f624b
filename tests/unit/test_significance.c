#include "stragglers/drift.h"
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

/* Among peers of which each is like `peer`. */
static double chance_among(struct series series, struct series peer, int peers)
{
	g_autoptr(GArray) all = array_of(struct series);

	g_array_append_val(all, series);
	for (int i = 0; i < peers; i++)
		g_array_append_val(all, peer);
	g_autofree struct drift *drift = drift_create(all, series.count);

	return drift_chance(drift, &series);
}

static const struct series drifting = { 10, { .02, .03, .04, .05, .06, .07, .08, .09, .10, .11 } };
static const struct series mixed = { 10, { .02, .11, .04, .09, .06, .07, .05, .08, .03, .10 } };

static void blocks_that_drift_prove_less_than_the_same_blocks_mixed(G_GNUC_UNUSED void **state)
{
	assert_true(chance_among(mixed, mixed, 7) < 0.001);
	assert_true(chance_among(drifting, drifting, 7) > 10 * chance_among(mixed, mixed, 7));
}

static void a_hiccup_proves_nothing_however_quiet_the_peers_are(G_GNUC_UNUSED void **state)
{
	assert_true(chance_among((struct series){ 10, { 0, 0, 0, 2 } }, mixed, 100) > 0.1);
}

static void an_early_worker_is_not_late(G_GNUC_UNUSED void **state)
{
	assert_near(chance_among((struct series){ 10, { -0.1, -0.2, -0.1 } }, mixed, 1), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tail_of_t_matches_its_table),
		cmocka_unit_test(hits_follow_the_binomial_tail),
		cmocka_unit_test(blocks_that_drift_prove_less_than_the_same_blocks_mixed),
		cmocka_unit_test(a_hiccup_proves_nothing_however_quiet_the_peers_are),
		cmocka_unit_test(an_early_worker_is_not_late),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
