#include "sources/bpf/dealer.h"
#include "sources/bpf/order.h"
#include "sources/bpf/rings.h"
#include "sources/kernel.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CPUS 4
#define ORDERS 24
#define ROUND_NS 10000000

/* The order's rank among all permutations. */
static int rank_of(const int *cpus)
{
	int rank = 0;

	for (int i = 0; i < CPUS; i++) {
		rank *= CPUS - i;
		for (int j = i + 1; j < CPUS; j++)
			rank += cpus[j] < cpus[i];
	}
	return rank;
}

static double chi_squared(const int *counts, int cells, int draws)
{
	double expected = (double)draws / cells, sum = 0;

	for (int i = 0; i < cells; i++)
		sum += (counts[i] - expected) * (counts[i] - expected) / expected;
	return sum;
}

static void every_order_of_four_cpus_is_as_likely_whatever_came_before(G_GNUC_UNUSED void **state)
{
	enum {
		DRAWS = 240000
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	int cpus[CPUS] = { 0, 2, 3, 7 }, singles[ORDERS] = { 0 }, pairs[ORDERS * ORDERS] = { 0 };
	int64_t offsets_ns[CPUS];

	for (int i = 0; i < DRAWS; i++) {
		int before = rank_of(cpus);

		order_draw(random, cpus, offsets_ns, CPUS, ROUND_NS);
		singles[rank_of(cpus)]++;
		pairs[before * ORDERS + rank_of(cpus)]++;
	}
	/* The 99.9th percentiles, for 23 and 575 degrees of freedom. */
	assert_true(chi_squared(singles, ORDERS, DRAWS) < 49.7);
	assert_true(chi_squared(pairs, ORDERS * ORDERS, DRAWS) < 685.5);
}

static void each_place_is_sampled_anywhere_within_its_own_slice(G_GNUC_UNUSED void **state)
{
	enum {
		DRAWS = 10000,
		CELLS = 40
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	int cpus[CPUS] = { 0, 1, 2, 3 }, counts[CELLS] = { 0 };
	int64_t offsets_ns[CPUS];

	for (int i = 0; i < DRAWS; i++) {
		order_draw(random, cpus, offsets_ns, CPUS, ROUND_NS);
		for (int place = 0; place < CPUS; place++) {
			assert_int_equal(offsets_ns[place] * CPUS / ROUND_NS, place);
			counts[offsets_ns[place] * CELLS / ROUND_NS]++;
		}
	}
	assert_true(chi_squared(counts, CELLS, DRAWS * CPUS) < 72.1);
}

static void kernels_that_can_lock_up_are_told_by_their_patch_level(G_GNUC_UNUSED void **state)
{
	const char *unsafe[] = { "5.19.0-46-generic", "6.0.12", "6.1.35", "6.2.16-3-pve", "6.3.9" };
	const char *safe[] = { "5.18.19", "6.1.36", "6.3.10", "6.4-rc1", "6.12.3+deb12", "7.0" };

	for (size_t i = 0; i < G_N_ELEMENTS(unsafe); i++)
		assert_false(kernel_version_is_safe(unsafe[i], "#1 SMP"));
	for (size_t i = 0; i < G_N_ELEMENTS(safe); i++)
		assert_true(kernel_version_is_safe(safe[i], "#1 SMP"));
	assert_false(
		kernel_version_is_safe("6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)"));
	assert_true(
		kernel_version_is_safe("6.1.0-18-amd64", "#1 SMP Debian 6.1.76-1 (2024-02-01)"));
}

static void timers_and_rings_stay_within_limits_on_a_large_machine(G_GNUC_UNUSED void **state)
{
	struct ring_plan plan = rings_plan(256, 99, 512 * KIB, false);

	assert_int_equal(dealer_timers_per_cpu(true, 64, 1 << 20), 16);
	assert_int_equal(dealer_timers_per_cpu(true, 64, 1024), 4);
	assert_true(plan.count * plan.cpus_per_ring >= 256);
	assert_true((size_t)plan.count * plan.ring_bytes <= 64 * MIB);
	assert_int_equal(rings_plan(256, 99, 512 * KIB, true).count, plan.count + 1);
	assert_int_equal(rings_plan(16, 99, 512 * KIB, false).cpus_per_ring, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_order_of_four_cpus_is_as_likely_whatever_came_before),
		cmocka_unit_test(each_place_is_sampled_anywhere_within_its_own_slice),
		cmocka_unit_test(kernels_that_can_lock_up_are_told_by_their_patch_level),
		cmocka_unit_test(timers_and_rings_stay_within_limits_on_a_large_machine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
