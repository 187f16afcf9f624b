#include "base/ranked.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static int by_number(const void *a, const void *b)
{
	return COMPARE(((const struct ranked *)a)->number, ((const struct ranked *)b)->number);
}

static void any_numbers_come_out_as_from_glibs_stable_sort(G_GNUC_UNUSED void **state)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int trial = 0; trial < 2000; trial++) {
		g_autoptr(GArray) items = array_of(struct ranked);
		int spare_bits = trial % 64;

		for (int i = g_rand_int_range(random, 1, 300); i--;) {
			struct ranked item = { key_pair(g_rand_int(random), g_rand_int(random)) >>
						       spare_bits,
					       .index = items->len };

			g_array_append_val(items, item);
		}
		g_autoptr(GArray) expected = g_array_copy(items);

		g_array_sort(expected, by_number);
		sort_ranked((void *)items->data, items->len);
		assert_memory_equal(items->data, expected->data,
				    items->len * sizeof(struct ranked));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_numbers_come_out_as_from_glibs_stable_sort),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
