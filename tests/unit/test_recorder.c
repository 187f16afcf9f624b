/* Made-up batches through the recorder: limits that a test can reach, pruning and losses. */
#include "model/profile.h"
#include "recorder/recorder.h"
#include "report/diagnose.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define DEPTH 3

struct rig {
	char *path;
	struct run run;
	struct extent limits;
	uint32_t lost_ends;
	struct recorder_options options;
	struct writer *writer;
	struct recorder *recorder;
	int64_t now_ns;
	struct cpu_state cpu;
};

static bool name_by_number(void *context, uint64_t address, char *name, size_t name_bytes)
{
	(void)context;
	return g_snprintf(name, name_bytes, "f%" PRIu64, address / 16) > 0;
}

static int set_up(void **state)
{
	struct rig *rig = *state = g_new0(struct rig, 1);
	struct recorder_options *options = &rig->options;
	auto_close int fd = g_file_open_tmp("cprof-test-XXXXXX", &rig->path, NULL);

	rig->run = (struct run){ .step_option = "auto", .frequency_hz = 99, .window_ns = NS_PER_S };
	rig->limits = usual_limits;
	options->limits = &rig->limits;
	options->processes = processes_create();
	options->stacks.kernel.name = name_by_number;
	rig->writer = writer_create(rig->path, &rig->run, NULL);
	rig->recorder = recorder_create(options, rig->writer, &rig->run);
	return fd < 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	recorder_destroy(rig->recorder);
	writer_destroy(rig->writer);
	processes_destroy(rig->options.processes);
	g_unlink(rig->path);
	g_free(rig->path);
	g_free(rig);
	return 0;
}

static void take(struct rig *rig, const struct record_header *record, bool last)
{
	struct batch *batch = batch_create(0);

	if (record)
		g_byte_array_append(batch->records, (const void *)record, record->size_bytes);
	batch->drained_ns = rig->now_ns;
	batch->last = last;
	batch->lost_ends = rig->lost_ends;
	g_array_append_val(batch->cpus, rig->cpu);
	assert_true(recorder_take(rig->recorder, batch, false, NULL));
	batch_destroy(batch);
}

/* A kernel thread's sample, whose frames are the digits of `number`, with the last as its leaf. */
static void sample(struct rig *rig, uint32_t thread, uint64_t number, uint64_t base)
{
	struct {
		struct sample_record record;
		uint64_t frames[DEPTH];
	} made = { .record = { { RECORD_SAMPLE, sizeof(made), ++rig->now_ns },
			       { thread, thread, thread, .name = "worker" },
			       .kernel_frames = DEPTH,
			       .weight = 1 } };

	for (int i = 0; i < DEPTH; i++, number /= base)
		made.frames[i] = number % base * 16 + 8;
	rig->cpu.taken++;
	take(rig, &made.record.header, false);
}

/* Finishes the recording, and maps each stack to its samples. */
static GHashTable *stacks_of(struct rig *rig)
{
	take(rig, NULL, true);
	g_autoptr(job_t) job = job_open((const char *[]){ rig->path, NULL }, NULL);
	g_autoptr(profile_t) profile = profile_create(job, &(struct selection){ 0 }, 0);
	g_autoptr(GArray) frames = array_of(struct frame);
	GHashTable *stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

	array_each(struct profile_row, row, profile->rows) {
		GString *text = g_string_new(NULL);

		profile_frames(profile, row, 0, frames);
		array_each(struct frame, frame, frames)
			g_string_append_printf(text, "%s;", frame->name);
		g_hash_table_insert(stacks, g_string_free(text, false),
				    GSIZE_TO_POINTER(row->count));
	}
	return stacks;
}

static size_t count_of(GHashTable *stacks, const char *stack)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(stacks, stack));
}

static void every_one_of_many_stacks_keeps_its_own_samples(void **state)
{
	const int base = 41, count = base * base * base;

	for (int i = 0; i < count; i++)
		for (int times = 0; times <= i % 2; times++)
			sample(*state, 1, i, base);
	g_autoptr(GHashTable) stacks = stacks_of(*state);

	assert_int_equal(g_hash_table_size(stacks), count);
	for (int i = 0; i < count; i++) {
		g_autofree char *stack = g_strdup_printf("worker;f%d;f%d;f%d;", i / base / base,
							 i / base % base, i % base);

		assert_int_equal(count_of(stacks, stack), 1 + i % 2);
	}
}

static void past_half_the_room_for_stacks_every_sample_still_has_its_leaf(void **state)
{
	struct rig *rig = *state;
	size_t total = 0;

	rig->limits.stacks = 226; /* the thread, and 1 + 10 + 100 paths, are under half of it */
	for (int i = 0; i < 1000; i++)
		sample(rig, 1, i, 10);
	assert_false(recorder_is_full(rig->recorder));
	assert_int_equal(recorder_progress(rig->recorder).whole, 101);
	g_autoptr(GHashTable) stacks = stacks_of(rig);

	assert_int_equal(count_of(stacks, "worker;f0;f9;f9;"), 1);
	assert_int_equal(count_of(stacks, "worker;[truncated];f7;"), 90);
	table_each(void, count, stacks)
		total += GPOINTER_TO_SIZE(count);
	assert_int_equal(total, 1000);
}

static void a_thread_counts_once_towards_the_limit(void **state)
{
	struct rig *rig = *state;

	rig->limits.threads = 3;
	sample(rig, 1, 0, 10);
	sample(rig, 2, 0, 10);
	writer_thread(rig->writer, &(struct thread_row){ 1, .name = "renamed", .end_ns = 1 });
	assert_false(recorder_is_full(rig->recorder));
	sample(rig, 3, 0, 10);
	assert_true(recorder_is_full(rig->recorder));
	g_autoptr(GHashTable) stacks = stacks_of(rig);

	assert_int_equal(count_of(stacks, "worker;f0;f0;f0;"), 3);
}

static void steps_and_time_fill_a_recording(void **state)
{
	struct rig *rig = *state;

	rig->limits.steps = 1;
	rig->now_ns = (usual_limits.windows - 1) * rig->run.window_ns;
	take(rig, NULL, false);
	assert_false(recorder_is_full(rig->recorder));
	writer_step(rig->writer, &(struct step_row){ 0 }, NULL, 0);
	assert_true(recorder_is_full(rig->recorder));
	rig->limits.steps = 2;
	assert_false(recorder_is_full(rig->recorder));
	rig->now_ns += rig->run.window_ns;
	take(rig, NULL, false);
	assert_true(recorder_is_full(rig->recorder));
}

static void pruning_gives_room_back_but_no_ids(void **state)
{
	struct rig *rig = *state;

	rig->limits.names = 100;
	for (int i = 0; i < 100; i++)
		sample(rig, 1, i, 1000);
	assert_true(recorder_is_full(rig->recorder));
	rig->run.start_ns = rig->now_ns;
	recorder_prune(rig->recorder);
	assert_false(recorder_is_full(rig->recorder));
	rig->limits.highest_id = 100;
	assert_true(recorder_is_full(rig->recorder));
}

static struct diagnosis *diagnosis_of(struct rig *rig)
{
	take(rig, NULL, true);
	g_autoptr(job_t) job = job_open((const char *[]){ rig->path, NULL }, NULL);

	return diagnose(job, &(struct diagnose_options){ 0 }, NULL);
}

static void pruned_samples_do_not_count_as_lost(void **state)
{
	struct rig *rig = *state;

	for (int i = 0; i < 200; i++, rig->now_ns += 10 * NS_PER_MS)
		sample(rig, 1, 0, 10);
	rig->cpu.lost_marks = 7;
	rig->run.start_ns = 1250 * NS_PER_MS;
	recorder_prune(rig->recorder);
	g_autoptr(diagnosis_t) diagnosis = diagnosis_of(rig);

	assert_int_equal(diagnosis->samples.kept, 75);
	assert_int_equal(diagnosis->samples.taken, 75);
	assert_int_equal(diagnosis->lost_marks, 7);
}

static bool reads(struct rig *rig, int number)
{
	g_autofree char *label = g_strdup_printf("%d", number);

	return writer_reading(rig->writer,
			      &(struct reading_row){ "depth", label, ++rig->now_ns, .thread = 1 });
}

static void pruning_makes_room_for_new_gauges(void **state)
{
	struct rig *rig = *state;
	int count = 0;

	while (reads(rig, count))
		count++;
	assert_int_equal(count, 256);
	rig->run.start_ns = rig->now_ns;
	assert_true(reads(rig, 0));
	recorder_prune(rig->recorder);
	while (reads(rig, count))
		count++;
	assert_int_equal(count, 256 + 255);
	assert_true(reads(rig, 0));
}

static void a_thread_whose_end_was_lost_is_ended_all_the_same(void **state)
{
	struct rig *rig = *state;

	sample(rig, getpid(), 0, 10);
	sample(rig, 1 << 23, 0, 10); /* above any PID */
	for (int lost_ends = 0; lost_ends <= 1; lost_ends++) {
		rig->lost_ends = lost_ends;
		for (int second = 0; second < 4; second++, rig->now_ns += NS_PER_S)
			take(rig, NULL, false);
		assert_int_equal(recorder_progress(rig->recorder).threads, 2 - lost_ends);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(every_one_of_many_stacks_keeps_its_own_samples),
		TEST(past_half_the_room_for_stacks_every_sample_still_has_its_leaf),
		TEST(a_thread_counts_once_towards_the_limit),
		TEST(steps_and_time_fill_a_recording),
		TEST(pruning_gives_room_back_but_no_ids),
		TEST(pruned_samples_do_not_count_as_lost),
		TEST(pruning_makes_room_for_new_gauges),
		TEST(a_thread_whose_end_was_lost_is_ended_all_the_same),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
