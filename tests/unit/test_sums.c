/* The sums that are written while recording give what a look at every sample gives. */
#include "model/calltree.h"
#include "model/scan.h"
#include "model/timeline.h"
#include "recording/writer.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <sqlite3.h>
#include <stdarg.h>

#include <cmocka.h>

#define THREADS 4
#define STACKS 5
#define STEP_NS (20 * NS_PER_MS)
#define SAMPLES_PER_STEP 100
#define STEPS_PER_COMMIT 25
#define START_NS NS_PER_S

struct rig {
	char *folder, *path;
	struct run run;
	struct writer *writer;
	GRand *random;
	int64_t steps;
	bool labels; /* else it has windows */
};

static int set_up(void **state)
{
	struct rig *rig = *state = g_new0(struct rig, 1);

	rig->folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	rig->path = g_build_filename(rig->folder, "run.cprof", NULL);
	rig->run = (struct run){ .id = "id",
				 .step_option = "auto",
				 .frequency_hz = 999,
				 .wall = true,
				 .cpus = 2,
				 .start_ns = START_NS,
				 .origin_ns = START_NS,
				 .window_ns = 100 * NS_PER_MS };
	rig->writer = writer_create(rig->path, &rig->run, NULL);
	rig->random = g_rand_new_with_seed(1);
	rig->labels = true;
	for (uint32_t id = 1; id <= THREADS; id++)
		writer_thread(rig->writer,
			      &(struct thread_row){ .id = id, .tid = id, .name = "solver" });
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	writer_destroy(rig->writer);
	g_autoptr(GDir) files = g_dir_open(rig->folder, 0, NULL);

	for (const char *name; (name = g_dir_read_name(files));) {
		g_autofree char *path = g_build_filename(rig->folder, name, NULL);

		g_remove(path);
	}
	int left_over = g_rmdir(rig->folder);

	g_rand_free(rig->random);
	g_free(rig->path);
	g_free(rig->folder);
	g_free(rig);
	return left_over;
}

static int draw(struct rig *rig, int count)
{
	return g_rand_int_range(rig->random, 0, count);
}

static int64_t end_of(const struct rig *rig)
{
	return START_NS + rig->steps * STEP_NS;
}

/* One in fifty comes up to two commits late, and a few come twice. */
static void add_sample(struct rig *rig)
{
	char name[] = { (char)('a' + draw(rig, STACKS)), 0 };
	struct frame frame = { .name = name };
	int64_t late_ns = draw(rig, 50) ? 0 : draw(rig, 2 * STEPS_PER_COMMIT) * STEP_NS;
	struct sample_row sample = { .step = NO_STEP, .weight = 1, .whole = true };

	sample.time_ns = end_of(rig) + draw(rig, STEP_NS) - late_ns;
	sample.time_ns = MAX(sample.time_ns, rig->run.start_ns);
	sample.thread = 1 + draw(rig, THREADS);
	sample.cpu = draw(rig, 2);
	sample.stack = writer_stack(rig->writer, "solver", (struct frame *[]){ &frame }, 1, true);
	sample.waiting = draw(rig, 2);
	if (!draw(rig, 4)) {
		sample.state = THREAD_BLOCKED;
		sample.weight += draw(rig, 9);
	}
	for (int times = draw(rig, 100) ? 1 : 2; times; times--)
		writer_sample(rig->writer, &sample);
}

/* Now and then a long step of one thread takes samples away from steps that are summed already. */
static void add_step(struct rig *rig)
{
	bool is_long = rig->steps % 110 == 109;
	struct step_row step = { .number = rig->steps,
				 .site = writer_site(rig->writer,
						     &(struct site_row){ .source = SOURCE_OPENMP,
									 .name = "solve" }),
				 .start_ns = end_of(rig) - (is_long ? 70 * STEP_NS : 0),
				 .end_ns = end_of(rig) + STEP_NS - NS_PER_MS };

	writer_step(rig->writer, &step, &(struct share_row){ .thread = 1 }, 1);
	writer_label_samples(rig->writer, &step);
}

static void record(struct rig *rig, int steps)
{
	while (steps--) {
		for (int i = 0; i < SAMPLES_PER_STEP; i++)
			add_sample(rig);
		if (rig->labels)
			add_step(rig);
		if (++rig->steps % STEPS_PER_COMMIT == 0)
			assert_true(writer_commit(rig->writer, end_of(rig), NULL));
	}
}

static void finish(struct rig *rig)
{
	assert_true(writer_finish(rig->writer, end_of(rig), NULL));
}

#define MAX_STEPS 512

struct counts {
	int64_t visits;
	int64_t by_step[MAX_STEPS];
	struct {
		int64_t samples, weight;
	} by_kind[THREADS][2][STACKS + 2][THREAD_BLOCKED + 1][2][2];
};

static void count(void *context, const struct sample *sample)
{
	struct counts *counts = context;
	const struct sample_row *row = &sample->row;
	__auto_type kind = &counts->by_kind[row->thread - 1][row->cpu][sample->node][row->state]
					   [row->waiting][sample->selected];

	counts->visits++;
	kind->samples += sample->count;
	kind->weight += row->weight;
	if (sample->selected && row->state == THREAD_ON_CPU && sample->step_index != NO_STEP)
		counts->by_step[sample->step_index]++;
}

/* Returns the share of the rows of a full scan that it took with sums. */
static double compare(struct job *job, const struct selection *selection)
{
	g_autofree struct counts *singly = g_new0(struct counts, 1);
	g_autofree struct counts *summed = g_new0(struct counts, 1);
	int64_t by_step[MAX_STEPS] = { 0 };

	samples_scan(job, selection, INT64_MAX, count, singly);
	sums_scan(job, selection, INT64_MAX, count, summed);
	assert_true(job_check(job, NULL));
	assert_true(singly->visits > 10000);
	assert_memory_equal(singly->by_kind, summed->by_kind, sizeof(singly->by_kind));
	bool counted = sums_count_steps(job, selection, by_step);

	assert_int_equal(counted,
			 job_run(job, 0)->summed && !selection->tids && !selection->from_ns);
	if (counted)
		assert_memory_equal(singly->by_step, by_step, sizeof(by_step));
	return (double)summed->visits / (double)singly->visits;
}

/* Under several filters. Returns the share without any. */
static double assert_agree(const char *path)
{
	g_autoptr(job_t) job = job_open((const char *[]){ path, NULL }, NULL);
	struct selection filters[4] = { { .slow_steps = true },
					{ .from_ns = START_NS + 2100 * NS_PER_MS,
					  .until_ns = START_NS + 5900 * NS_PER_MS } };

	assert_non_null(job);
	ranges_parse("2-3", &filters[2].tids);
	ranges_parse("7,219", &filters[3].steps);
	for (size_t i = 0; i < G_N_ELEMENTS(filters); i++) {
		compare(job, &filters[i]);
		selection_clear(&filters[i]);
	}
	return compare(job, &(struct selection){ 0 });
}

static void edit(const struct rig *rig, const char *sql)
{
	sqlite3 *db;

	sqlite3_open(rig->path, &db);
	assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);
}

static void a_finished_run_is_read_from_a_tenth_of_its_rows(void **state)
{
	struct rig *rig = *state;

	record(rig, 400);
	finish(rig);
	assert_true(assert_agree(rig->path) < 0.1);
}

static void a_few_steps_take_only_their_own_stretches_singly(void **state)
{
	struct rig *rig = *state;
	struct selection selection = { 0 };

	record(rig, 400);
	finish(rig);
	g_autoptr(job_t) job = job_open((const char *[]){ rig->path, NULL }, NULL);

	ranges_parse("10-20", &selection.steps);
	assert_true(compare(job, &selection) < 0.25);
	selection_clear(&selection);
}

static void they_agree_in_windows(void **state)
{
	struct rig *rig = *state;

	rig->labels = false;
	record(rig, 400);
	finish(rig);
	assert_true(assert_agree(rig->path) < 0.1);
}

static void they_agree_after_steps_are_taken_back(void **state)
{
	struct rig *rig = *state;

	record(rig, 160);
	writer_unlabel_samples(rig->writer);
	record(rig, 140);
	finish(rig);
	assert_true(assert_agree(rig->path) < 0.1);
}

static void prune_twice(struct rig *rig)
{
	for (int i = 0; i < 2; i++) {
		record(rig, 180);
		rig->run.start_ns += 13 * rig->run.window_ns;
		writer_prune(rig->writer, &rig->run);
	}
	record(rig, 40);
	assert_true(assert_agree(rig->path) < 0.3);
}

static void they_agree_after_pruning_steps(void **state)
{
	prune_twice(*state);
}

static void they_agree_after_pruning_windows(void **state)
{
	((struct rig *)*state)->labels = false;
	prune_twice(*state);
}

/* A kill leaves the files as they are at that instant, and no locks. */
static void they_agree_after_a_kill(void **state)
{
	static const char *const endings[] = { "", "-wal" };
	struct rig *rig = *state;
	g_autofree char *killed = g_build_filename(rig->folder, "killed.cprof", NULL);

	record(rig, 290);
	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
		g_autofree char *from = g_strconcat(rig->path, endings[i], NULL);
		g_autofree char *to = g_strconcat(killed, endings[i], NULL);
		g_autofree char *content = NULL;
		gsize bytes;

		assert_true(g_file_get_contents(from, &content, &bytes, NULL));
		assert_true(g_file_set_contents(to, content, (gssize)bytes, NULL));
	}
	assert_true(assert_agree(killed) < 0.2);
}

static void samples_that_were_edited_are_read_singly(void **state)
{
	struct rig *rig = *state;

	record(rig, 200);
	finish(rig);
	edit(rig, "UPDATE samples SET cpu = 0 WHERE thread = 2");
	assert_true(assert_agree(rig->path) == 1);
}

static void what_a_file_lacks_is_zero(void **state)
{
	struct rig *rig = *state;
	struct share_row share = { .thread = 1,
				   .part_ns = { [PART_STEAL] = 7, [PART_WAKING] = 9 } };
	int windows = 0;

	record(rig, 200);
	writer_window(rig->writer, 3, &share);
	finish(rig);
	edit(rig, "DROP VIEW v_path;"
		  "DROP VIEW v_run; DROP VIEW v_samples; DROP VIEW v_gauges; DROP VIEW v_windows;"
		  "DROP TRIGGER on_insert; DROP TRIGGER on_update; DROP TRIGGER on_delete;"
		  "DROP TABLE sums; DROP TABLE stretches; DROP TABLE step_sums;"
		  "ALTER TABLE run DROP COLUMN summed; ALTER TABLE windows DROP COLUMN steal_ns");
	assert_true(assert_agree(rig->path) == 1);
	struct reader *reader = reader_open(rig->path, NULL);

	rows_each(window, row, reader)
		windows += row->step == 3 && !row->part_ns[PART_STEAL] &&
			   row->part_ns[PART_WAKING] == 9;
	reader_close(reader);
	assert_int_equal(windows, 1);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(a_finished_run_is_read_from_a_tenth_of_its_rows),
		CASE(a_few_steps_take_only_their_own_stretches_singly),
		CASE(they_agree_in_windows),
		CASE(they_agree_after_steps_are_taken_back),
		CASE(they_agree_after_pruning_steps),
		CASE(they_agree_after_pruning_windows),
		CASE(they_agree_after_a_kill),
		CASE(samples_that_were_edited_are_read_singly),
		CASE(what_a_file_lacks_is_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
