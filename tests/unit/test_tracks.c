#include "output/trace_tracks.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void a_process_has_its_leaders_name_or_else_its_members(G_GNUC_UNUSED void **state)
{
	struct job_thread threads[] = {
		{ .row = { .pid = 10, .tid = 11, .name = "worker" } },
		{ .row = { .pid = 20, .tid = 21, .name = "orphan" } },
		{ .row = { .pid = 10, .tid = 10, .name = "leader" } },
		{ .host = 1, .row = { .pid = 20, .tid = 20, .name = "elsewhere" } },
	};
	g_autoptr(GPtrArray) listed = g_ptr_array_new();
	char text[KIB] = "";
	struct json_list events = { .out = fmemopen(text, sizeof(text), "w") };

	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
		threads[i].rank = NO_RANK;
		g_ptr_array_add(listed, &threads[i]);
	}
	struct job job = { .hosts = 1, .threads = listed };
	struct tracks *tracks = tracks_create(&job, &events);

	for (size_t i = 0; i < 2; i++)
		tracks_place(tracks, &(struct episode){ EPISODE_READING, .thread = &threads[i] });
	tracks_destroy(tracks);
	fclose(events.out);
	assert_true(
		g_pattern_match_simple("*\"pid\":10,*\"leader\"*\"pid\":20,*\"orphan\"*", text));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_has_its_leaders_name_or_else_its_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
