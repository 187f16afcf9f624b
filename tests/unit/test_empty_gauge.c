#include "summary/empty_gauge.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STEPS 200
#define STEP_NS (10 * NS_PER_MS)

/* Steps vary by 30%, and one in fifty has a hiccup of ten steps' length. */
static struct gauge judge(uint32_t seed, int empty_every, int64_t stall_ns, int64_t empty_site_ns)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GArray) spans = array_of(struct gauged_span);
	struct gauge gauge = { 0 };

	for (int step = 0; step < STEPS; step++) {
		bool empty = step % empty_every == 0;
		struct gauged_span span = { .usual_ns = empty ? empty_site_ns : STEP_NS,
					    .empty = empty };

		span.duration_ns = span.usual_ns + (empty ? stall_ns : 0) +
				   (int64_t)(STEP_NS * g_rand_double_range(random, -0.3, 0.3)) +
				   (g_rand_int_range(random, 0, 50) ? 0 : 10 * STEP_NS);
		g_array_append_val(spans, span);
	}
	judge_empty_gauge(&gauge, spans, 1);
	return gauge;
}

static void a_stall_in_empty_steps_is_found_with_its_cost(G_GNUC_UNUSED void **state)
{
	for (uint32_t seed = 0; seed < 100; seed++) {
		struct gauge gauge = judge(seed, 5, 5 * STEP_NS, STEP_NS);

		assert_true(gauge.starves);
		assert_in_range(gauge.lost_ns, STEP_NS * STEPS * 3 / 4, STEP_NS * STEPS * 5 / 4);
	}
}

static void hiccups_in_empty_steps_are_seldom_a_finding(G_GNUC_UNUSED void **state)
{
	int findings = 0;

	for (uint32_t seed = 0; seed < 2000; seed++)
		findings += judge(seed, 2 + (int)seed % 50, 0, STEP_NS).starves;
	assert_in_range(findings, 0, 6);
}

static void a_gauge_that_is_always_empty_is_no_finding(G_GNUC_UNUSED void **state)
{
	assert_false(judge(1, 1, 5 * STEP_NS, STEP_NS).starves);
}

static void being_empty_at_a_longer_site_is_no_finding(G_GNUC_UNUSED void **state)
{
	assert_false(judge(1, 2, 0, 5 * STEP_NS).starves);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_stall_in_empty_steps_is_found_with_its_cost),
		cmocka_unit_test(hiccups_in_empty_steps_are_seldom_a_finding),
		cmocka_unit_test(a_gauge_that_is_always_empty_is_no_finding),
		cmocka_unit_test(being_empty_at_a_longer_site_is_no_finding),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
