#include <glib/gstdio.h>
#include <unistd.h>

#include "elf/budget.h"
#include "runtimes/jit/perf_map.h"
#include "stacks/stacks.h"

#include <setjmp.h>
#include <stdarg.h>

/* Last, because it makes a macro of the name `fail`. */
#include <cmocka.h>

#define GENERATED_AT 0x1000

static void assert_all_is_given_back(void)
{
	size_t held_bytes = 0;

	assert_true(budget_take(&held_bytes, BUDGET_BYTES));
	budget_give_back(&held_bytes);
}

static bool is_own_code_named(void)
{
	struct processes *processes = processes_create();
	struct stacks *stacks = stacks_create(processes, &(struct stacks_options){ 0 });
	bool named = g_str_equal(
		stacks_function_at(stacks, getpid(), now_ns(), (uintptr_t)is_own_code_named + 1)
			->name,
		__func__);

	stacks_destroy(stacks);
	processes_destroy(processes);
	return named;
}

static void a_file_is_unnamed_only_while_others_hold_the_budget(G_GNUC_UNUSED void **state)
{
	size_t held_bytes = 0;

	assert_true(budget_take(&held_bytes, BUDGET_BYTES - KIB));
	assert_false(is_own_code_named());
	budget_give_back(&held_bytes);
	assert_true(is_own_code_named());
	assert_all_is_given_back();
}

static struct perf_map *own_map(struct processes *processes, int64_t time_ns)
{
	return perf_map_create(processes_image(processes, getpid(), time_ns), time_ns);
}

/* Writes our own perf map anew, and gives the name that a sample at that time then gets. */
static const char *name_after_writing(struct perf_map *map, const char *name, int64_t time_ns)
{
	g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", getpid());
	g_autofree char *text = g_strdup_printf("%x 10 %s\n", GENERATED_AT, name);

	assert_true(g_file_set_contents(path, text, -1, NULL));
	const struct frame *frame = perf_map_find(map, GENERATED_AT, time_ns);

	g_unlink(path);
	return frame ? frame->name : "";
}

static void a_perf_map_past_the_budget_gives_no_names(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();
	struct perf_map *map = own_map(processes, now_ns());
	size_t held_bytes = 0;

	assert_true(budget_take(&held_bytes, BUDGET_BYTES));
	assert_string_equal(name_after_writing(map, "first", now_ns()), "");
	budget_give_back(&held_bytes);
	perf_map_destroy(map);
	processes_destroy(processes);
}

static void a_rewritten_perf_map_is_read_again_only_after_a_rest(G_GNUC_UNUSED void **state)
{
	struct processes *processes = processes_create();
	int64_t time_ns = now_ns() + 3600 * NS_PER_S; /* so that the real clock plays no part */
	struct perf_map *map = own_map(processes, time_ns);

	assert_string_equal(name_after_writing(map, "first", time_ns), "first");
	assert_string_equal(name_after_writing(map, "second", time_ns + 1), "second");
	assert_string_equal(name_after_writing(map, "third", time_ns + 2), "second");
	assert_string_equal(name_after_writing(map, "third", time_ns + NS_PER_MS), "third");
	perf_map_destroy(map);
	processes_destroy(processes);
	assert_all_is_given_back();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_is_unnamed_only_while_others_hold_the_budget),
		cmocka_unit_test(a_perf_map_past_the_budget_gives_no_names),
		cmocka_unit_test(a_rewritten_perf_map_is_read_again_only_after_a_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
