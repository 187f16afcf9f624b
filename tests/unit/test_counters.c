/* A pinned worker runs longer in the usual code, and hardware counters tell why. */
#include "diagnosed.h"

static void more_instructions_are_more_work(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.counted = true, .faults = { { .size = 0.5, .who = 2 } });
	const struct straggler *found = only_straggler(diagnosis, KIND_THREAD, CAUSE_MORE_WORK);

	assert_within(found->instructions, 1.5, 0.03);
	assert_within(found->cycles, 1.5, 0.03);
}

static void the_same_instructions_in_more_time_are_a_slow_core(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.counted = true,
			 .faults = { { .size = 0.5, .on = FAULT_ON_CPU, .who = 2 } });
	const struct straggler *found = only_straggler(diagnosis, KIND_CPU, CAUSE_SLOW_CORE);

	assert_int_equal(found->place.cpu, 2);
	assert_within(found->instructions, 1, 0.03);
}

static void without_counters_the_doubt_stays_and_is_told_once(G_GNUC_UNUSED void **state)
{
	g_autoptr(diagnosis_t) diagnosis =
		DIAGNOSE(.workers = 8,
			 .faults = { { .size = 0.5, .who = 2 }, { .size = 1, .who = 3 } });
	int told = 0;

	assert_int_equal(straggler_at(diagnosis, 0)->cause, CAUSE_MORE_WORK_OR_SLOW_CORE);
	array_each(struct caveat, caveat, diagnosis->caveats)
		told += g_str_equal(caveat->kind, "no-counters");
	assert_int_equal(told, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(more_instructions_are_more_work),
		cmocka_unit_test(the_same_instructions_in_more_time_are_a_slow_core),
		cmocka_unit_test(without_counters_the_doubt_stays_and_is_told_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
