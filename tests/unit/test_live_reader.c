/* A reader of a run that is still going sees the recording as it was when it was opened. */
#include "recording/reader.h"
#include "recording/writer.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define START_NS NS_PER_S
/* Enough to add pages to the file. */
#define THREADS_PER_COMMIT 1000

static void commit_threads(struct writer *writer, int commits_before)
{
	for (uint32_t i = 1; i <= THREADS_PER_COMMIT; i++) {
		uint32_t id = commits_before * THREADS_PER_COMMIT + i;

		writer_thread(writer,
			      &(struct thread_row){ .id = id, .tid = id, .name = "solver" });
	}
	assert_true(writer_commit(writer, START_NS + (commits_before + 1) * NS_PER_S, NULL));
}

static void read_across_a_commit(int commits_before)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "run.cprof", NULL);
	struct run run = { .id = "id",
			   .step_option = "auto",
			   .frequency_hz = 99,
			   .start_ns = START_NS,
			   .end_ns = START_NS,
			   .origin_ns = START_NS,
			   .window_ns = NS_PER_S };
	struct writer *writer = writer_create(path, &run, NULL);
	int threads = 0;

	for (int i = 0; i < commits_before; i++)
		commit_threads(writer, i);
	struct reader *reader = reader_open(path, NULL);

	commit_threads(writer, commits_before);
	rows_each(thread, row, reader)
		threads++;
	assert_true(reader_check(reader, NULL));
	assert_int_equal(threads, commits_before * THREADS_PER_COMMIT);
	reader_close(reader);
	assert_true(writer_finish(writer, 9 * START_NS, NULL));
	writer_destroy(writer);
	g_remove(path);
	assert_int_equal(g_rmdir(folder), 0);
}

static void opened_while_the_log_is_still_empty(G_GNUC_UNUSED void **state)
{
	read_across_a_commit(0);
}

static void opened_between_two_commits(G_GNUC_UNUSED void **state)
{
	read_across_a_commit(1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(opened_while_the_log_is_still_empty),
		cmocka_unit_test(opened_between_two_commits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
