/* Marks in, steps out: the orders of events that a real job gives only now and then. */
#include "recording/reader.h"
#include "steps/steps.h"

#include <glib/gstdio.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define THREAD_ENDS 0

struct event {
	int time_ms;
	uint32_t thread;
	enum mark_kind kind;
	uint32_t key;
	uint32_t later_generation;
	int slept_ms;	/* so far */
	int sampled_ms; /* when it was first seen to have left its last wait */
};

/* Plays the events, and lists "number:workers" of each step. */
static char *steps_of(const struct event *events, int64_t *left_out)
{
	g_autofree char *folder = g_dir_make_tmp("cprof-test-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "run.cprof", NULL);
	struct run run = { .step_option = "auto", .frequency_hz = 99, .window_ns = NS_PER_S };
	struct processes *processes = processes_create();
	struct sink sink = { .writer = writer_create(path, &run, NULL),
			     .stacks = stacks_create(processes, &(struct stacks_options){ 0 }) };
	struct steps *steps =
		steps_create(&sink, &(struct steps_options){ .named_source = SOURCE_MARKERS,
							     .name = "cprof_step",
							     .iterations = ITERATIONS_NEVER });
	GString *list = g_string_new(NULL);

	for (const struct event *event = events; event->thread; event++) {
		uint64_t time_ns = event->time_ms * NS_PER_MS;
		uint64_t slept_ns = event->slept_ms * NS_PER_MS;

		if (event->kind == THREAD_ENDS) {
			steps_end_thread(steps, event->thread);
			continue;
		}
		steps_add(steps,
			  &(struct mark_record){
				  .header.time_ns = time_ns,
				  .who = { event->thread, .pid = event->thread << 24 },
				  .kind = event->kind,
				  .generation = 1 + event->later_generation,
				  .key = { event->key },
				  .return_unseen = event->kind == MARK_PTHREAD_BARRIER ||
						   event->kind == MARK_NAMED_BARRIER,
				  .left_wait_us =
					  event->sampled_ms
						  ? (event->time_ms - event->sampled_ms) * 1000
						  : 0,
				  .total_ns = { [PART_RUNNING] = time_ns - slept_ns,
						[PART_BLOCKED] = slept_ns } });
	}
	steps_finish(steps);
	assert_true(writer_finish(sink.writer, NS_PER_S, NULL));
	struct reader *reader = reader_open(path, NULL);

	rows_each(step, step, reader) {
		int shares = 0;

		rows_each(share, share, reader, .from = step->id, .until = step->id + 1)
			shares++;
		g_string_append_printf(list, "%d:%d ", (int)step->number, shares);
	}
	*left_out = sink.steps_left_out;
	reader_close(reader);
	steps_destroy(steps);
	stacks_destroy(sink.stacks);
	processes_destroy(processes);
	writer_destroy(sink.writer);
	g_remove(path);
	g_rmdir(folder);
	return g_string_free(list, false);
}

static void assert_steps(const struct event *events, const char *expected,
			 int64_t expected_left_out)
{
	int64_t left_out;
	g_autofree char *steps = steps_of(events, &left_out);

	assert_string_equal(steps, expected);
	assert_int_equal(left_out, expected_left_out);
}

/* clang-format off */
#define STEP(ms, who, n) { ms, who, MARK_NUMBERED_STEP, .key = (n) }
#define MEET(ms, who, generation) { ms, who, MARK_MPI_COLLECTIVE, .key = 7, .later_generation = (generation) }
#define ARRIVE(ms, who, slept) { ms, who, MARK_PTHREAD_BARRIER, .key = 7, .slept_ms = (slept) }
#define SPIN(ms, who, sampled) { ms, who, MARK_NAMED_BARRIER, .sampled_ms = (sampled) }
#define LEAVE(ms, who, generation) { ms, who, MARK_DEPART, .later_generation = (generation) }

static const struct event doubled_first_mark[] = {
	STEP(1, 1, 0), STEP(1, 2, 0), STEP(2, 2, 0),
	STEP(10, 1, 1), STEP(10, 2, 1),
	STEP(20, 1, 2), STEP(20, 2, 2), { 0 } };

static const struct event new_epoch[] = {
	STEP(1, 1, 5), STEP(10, 1, 6), STEP(20, 1, 0), STEP(30, 1, 1), STEP(40, 1, 2), { 0 } };

static const struct event new_thread_each_epoch[] = {
	STEP(1, 1, 0), STEP(10, 1, 1), STEP(20, 1, 2), { 21, 1, THREAD_ENDS, .key = 0 },
	STEP(30, 2, 0), STEP(40, 2, 1), STEP(50, 2, 2), { 0 } };

static const struct event collective_of_one_rank[] = {
	MEET(1, 1, 0), MEET(2, 2, 0), LEAVE(3, 1, 0), LEAVE(3, 2, 0),
	MEET(5, 1, 0), LEAVE(6, 1, 0),
	MEET(9, 1, 0), MEET(10, 2, 0), LEAVE(11, 1, 0), LEAVE(11, 2, 0), { 0 } };

static const struct event lost_mark[] = {
	MEET(1, 1, 0), MEET(2, 2, 0), LEAVE(3, 1, 0), LEAVE(3, 2, 0),
	MEET(9, 1, 1), MEET(10, 2, 1), LEAVE(11, 1, 1), LEAVE(11, 2, 1),
	MEET(19, 1, 1), MEET(20, 2, 1), LEAVE(21, 1, 1), LEAVE(21, 2, 1), { 0 } };

/* They meet at 3, 9, 15 and 21. Only the step from 9 to 15 is seen to begin and end. */
static const struct event late_worker_seen_first[] = {
	ARRIVE(3, 2, 0),
	ARRIVE(6, 1, 0), ARRIVE(9, 2, 0),
	ARRIVE(12, 1, 3), ARRIVE(15, 2, 0),
	ARRIVE(18, 1, 6), ARRIVE(21, 2, 0), { 0 } };

static const struct event late_spinner_seen_first[] = {
	SPIN(3, 2, 0),
	SPIN(6, 1, 0), SPIN(9, 2, 4),
	SPIN(12, 1, 0), SPIN(15, 2, 0),
	SPIN(18, 1, 16), SPIN(21, 2, 0), { 0 } };
/* clang-format on */

static void
a_first_mark_that_comes_twice_does_not_shift_a_workers_numbers(G_GNUC_UNUSED void **state)
{
	assert_steps(doubled_first_mark, "0:2 1:2 ", 0);
}

static void numbers_go_on_rising_when_the_program_counts_anew(G_GNUC_UNUSED void **state)
{
	assert_steps(new_epoch, "5:1 6:1 7:1 8:1 ", 0);
	assert_steps(new_thread_each_epoch, "0:1 1:1 3:1 4:1 ", 0);
}

/* The first meeting is left out in both of these, since nobody saw its step begin. */
static void a_collective_of_some_ranks_is_a_wait_within_the_step(G_GNUC_UNUSED void **state)
{
	assert_steps(collective_of_one_rank, "0:2 ", 1);
}

static void a_step_in_which_a_mark_was_lost_is_left_out_and_counted(G_GNUC_UNUSED void **state)
{
	assert_steps(lost_mark, "0:2 ", 2);
}

static void
an_arrival_is_not_put_with_the_next_meeting_when_returns_are_unseen(G_GNUC_UNUSED void **state)
{
	assert_steps(late_worker_seen_first, "0:2 ", 1);
	assert_steps(late_spinner_seen_first, "0:2 ", 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_first_mark_that_comes_twice_does_not_shift_a_workers_numbers),
		cmocka_unit_test(numbers_go_on_rising_when_the_program_counts_anew),
		cmocka_unit_test(a_collective_of_some_ranks_is_a_wait_within_the_step),
		cmocka_unit_test(a_step_in_which_a_mark_was_lost_is_left_out_and_counted),
		cmocka_unit_test(
			an_arrival_is_not_put_with_the_next_meeting_when_returns_are_unseen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
