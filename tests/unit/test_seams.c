/*
 * A source of events and a language runtime that exist only here, each one struct in a table, and
 * what comes of them in a recording.
 */
#include <glib/gstdio.h>
#include <sqlite3.h>
#include <unistd.h>

#include "engine/runtime_table.h"
#include "model/profile.h"
#include "recorder/recorder.h"

#include <setjmp.h>
#include <stdarg.h>

/* Last, because it makes a macro of the name `fail`. */
#include <cmocka.h>

#define PID (1 << 23) /* above any real one */
#define CODE_AT 0x100000
#define FUNCTION_BYTES 0x100
#define STACK_AT 0x7000000
#define KERNEL_AT 0xffff0000

/* The made-up language's compiled functions. They keep no frame pointer, and have no CFI. */
enum function {
	MAIN,
	INTERPRET,
	SPIN,
	FUNCTION_COUNT,
};

#define ADDRESS_IN(function) (CODE_AT + (function)*FUNCTION_BYTES + 8)

/* A frame is a word that tells an interpreted function, and then the return address. */
#define FRAME_BYTES (2 * WORD_BYTES)

struct mock_source {
	int64_t start_ns;
	bool stopped;
};

static int open_sources;

static bool allow(G_GNUC_UNUSED const struct capture_options *options, G_GNUC_UNUSED GError **error)
{
	return true;
}

static bool refuse(G_GNUC_UNUSED const struct capture_options *options, GError **error)
{
	g_set_error_literal(error, CPROF_ERROR, CPROF_ERROR_FAILED, "not for this user");
	return false;
}

static void *open_source(G_GNUC_UNUSED const struct capture_options *options,
			 G_GNUC_UNUSED int epoll_fd, G_GNUC_UNUSED GError **error)
{
	open_sources++;
	return g_new0(struct mock_source, 1);
}

static void close_source(void *source)
{
	open_sources--;
	g_free(source);
}

static struct capture_start start_source(void *state)
{
	struct mock_source *source = state;

	source->start_ns = now_ns();
	return (struct capture_start){ .counted_from_ns = source->start_ns,
				       .sampled_from_ns = source->start_ns };
}

static bool stop_source(void *source)
{
	((struct mock_source *)source)->stopped = true;
	return true;
}

static void add_mapping(struct batch *batch, int64_t time_ns)
{
	static const char path[8] = "//anon";
	struct map_record map = {
		.header = { .kind = RECORD_MAP,
			    .size_bytes = sizeof(map) + sizeof(path),
			    .time_ns = time_ns },
		.pid = PID,
		.start = CODE_AT,
		.length_bytes = (uint64_t)FUNCTION_COUNT * FUNCTION_BYTES,
	};

	g_byte_array_append(batch->sideband, (const void *)&map, sizeof(map));
	g_byte_array_append(batch->sideband, (const void *)path, sizeof(path));
}

/* `leaf`, in a system call, was called by the interpreter, and that by main. */
static void add_sample(struct batch *batch, int64_t time_ns, enum function leaf, char script)
{
	struct {
		struct sample_record record;
		uint64_t kernel_frame;
		uint64_t stack[4];
	} made = {
		.record = { .header = { .kind = RECORD_SAMPLE,
					.size_bytes = sizeof(made),
					.time_ns = time_ns },
			    .who = { .serial = 1, .pid = PID, .tid = PID, .name = "worker" },
			    .registers = { [REGISTER_PC] = ADDRESS_IN(leaf),
					   [REGISTER_SP] = STACK_AT },
			    .flags = SAMPLE_USER | SAMPLE_STACK_TOP,
			    .kernel_frames = 1,
			    .stack_bytes = sizeof(made.stack),
			    .weight = 1 },
		.kernel_frame = KERNEL_AT,
		.stack = { script, ADDRESS_IN(INTERPRET), 'a', ADDRESS_IN(MAIN) },
	};

	g_byte_array_append(batch->records, (const void *)&made, sizeof(made));
}

/* All comes with the drain after the stop, so no timing plays a part. */
static void drain_source(void *state, struct batch *batch, G_GNUC_UNUSED size_t max_bytes)
{
	const struct mock_source *source = state;

	if (!source->stopped)
		return;
	add_mapping(batch, source->start_ns);
	add_sample(batch, source->start_ns + 1, SPIN, 0);
	add_sample(batch, source->start_ns + 2, INTERPRET, 'b');
	add_sample(batch, source->start_ns + 3, INTERPRET, 'b');
}

/* It has no probes, no names for the kernel, and nothing to maintain. */
static const struct event_source mock_source = {
	.is_allowed = allow,
	.open = open_source,
	.close = close_source,
	.start = start_source,
	.drain = drain_source,
	.stop = stop_source,
};

static const struct event_source refused_source = { .is_allowed = refuse };

struct mock_runtime {
	struct frame compiled[FUNCTION_COUNT];
	struct frame scripts[2];
	struct location locations[1];
	struct rule call;
	bool saw_samples;
};

static void *create_runtime(G_GNUC_UNUSED const struct runtime_options *options)
{
	struct mock_runtime *runtime = g_new(struct mock_runtime, 1);

	*runtime = (struct mock_runtime){
		.compiled = { [MAIN] = { .kind = FRAME_JIT, .name = "main" },
			      [INTERPRET] = { .kind = FRAME_JIT, .name = "interpret" },
			      [SPIN] = { .kind = FRAME_JIT, .name = "spin" } },
		.scripts = { { .kind = FRAME_JIT, .name = "a" },
			     { .kind = FRAME_JIT, .name = "b" } },
		.call.locations = runtime->locations,
	};
	rule_set_frame(&runtime->call, RULE_CALL, FRAME_BYTES);
	rule_add_saved(&runtime->call, REGISTER_PC, -WORD_BYTES);
	return runtime;
}

static void see_batch(void *runtime, const struct batch *batch)
{
	((struct mock_runtime *)runtime)->saw_samples = batch->records->len > 0;
}

static const struct rule *add_frames(void *state, const struct generated_code *code,
				     GPtrArray *frames)
{
	static const struct rule outermost = { .kind = RULE_OUTERMOST };
	struct mock_runtime *runtime = state;
	uint64_t function = (code->address - CODE_AT) / FUNCTION_BYTES;

	if (!runtime->saw_samples || function >= FUNCTION_COUNT)
		return NULL;
	g_ptr_array_add(frames, &runtime->compiled[function]);
	return function == MAIN ? &outermost : &runtime->call;
}

/* Each of the interpreter's frames gives way to the function that it runs. */
static enum merge_result merge(void *state, const struct sample_record *sample,
			       const struct native_stack *stack)
{
	struct mock_runtime *runtime = state;
	struct cursor cursor;
	uint64_t script;

	cursor_begin(&cursor, sample);
	for (guint i = 0; i < stack->frames->len; i++)
		if (stack->frames->pdata[i] == &runtime->compiled[INTERPRET] &&
		    cursor_read(&cursor, stack->sps[i], &script))
			stack->frames->pdata[i] = &runtime->scripts[script == 'b'];
	return MERGE_WHOLE;
}

static enum sample_class classify(void *state, G_GNUC_UNUSED const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	struct mock_runtime *runtime = state;

	return count >= 2 && frames[count - 2] == &runtime->compiled[SPIN] ? CLASS_WAITING
									   : CLASS_UNKNOWN;
}

static const struct runtime mock_runtime = {
	.create = create_runtime,
	.destroy = g_free,
	.see_batch = see_batch,
	.add_frames = add_frames,
	.merge = merge,
	.classify = classify,
};

static struct capture *open_first_of(const struct event_source *const *sources,
				     struct target *target, GError **error)
{
	struct capture_options options = {
		.target = target, .frequency_hz = 1, .duration_ns = 1, .stop_fd = -1
	};

	return capture_create(sources, &options, error);
}

static void record(struct capture *capture, const struct runtime *const *table, const char *path)
{
	struct processes *processes = processes_create();
	struct runtimes *runtimes = runtimes_create(
		table, &(struct runtime_options){ .processes = processes, .capture = capture });
	struct recorder_options options = {
		.stacks = { .kernel = { .name = capture_name_kernel_address, .context = capture },
			    .runtimes = runtimes },
		.processes = processes,
		.probes = probes_create(capture, processes, NULL),
		.limits = &usual_limits,
	};
	struct run run = { .step_option = "auto", .frequency_hz = 1, .window_ns = NS_PER_S };

	assert_null(options.probes);
	run.start_ns = run.origin_ns = capture_start(capture);
	struct writer *writer = writer_create(path, &run, NULL);
	struct recorder *recorder = recorder_create(&options, writer, &run);

	for (bool last = false; !last;) {
		struct batch *batch = capture_next(capture);

		assert_true(recorder_take(recorder, batch, false, NULL));
		last = batch->last;
		batch_destroy(batch);
	}
	recorder_destroy(recorder);
	writer_destroy(writer);
	runtimes_destroy(runtimes);
	processes_destroy(processes);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* A line for each stack, in order, with its samples. */
static char *read_stacks(struct job *job)
{
	g_autoptr(profile_t) profile = profile_create(job, &(struct selection){ 0 }, 0);
	g_autoptr(GArray) frames = array_of(struct frame);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, g_free, true);

	array_each(struct profile_row, row, profile->rows) {
		GString *line = g_string_new(NULL);

		profile_frames(profile, row, 0, frames);
		array_each(struct frame, frame, frames)
			g_string_append_printf(line, "%s;", frame->name);
		g_string_append_printf(line, "%d\n", (int)row->count);
		g_ptr_array_add(lines, g_string_free(line, false));
	}
	g_ptr_array_sort(lines, by_text);
	return g_strjoinv("", (char **)lines->pdata);
}

static int count_waiting(const char *path)
{
	sqlite3 *database;
	sqlite3_stmt *query;

	sqlite3_open(path, &database);
	sqlite3_prepare_v2(database, "SELECT sum(waiting) FROM v_samples", -1, &query, NULL);
	int count = sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int(query, 0) : -1;

	sqlite3_finalize(query);
	sqlite3_close(database);
	return count;
}

static void assert_recorded(const struct runtime *const *table, const char *stacks, int waiting)
{
	static const struct event_source *const sources[] = { &refused_source, &mock_source, NULL };
	struct target *target = target_create(false);
	struct capture *capture = open_first_of(sources, target, NULL);
	g_autofree char *path = NULL;
	G_GNUC_UNUSED auto_close int fd = g_file_open_tmp("cprof-test-XXXXXX", &path, NULL);

	record(capture, table, path);
	capture_destroy(capture);
	target_destroy(target);
	assert_int_equal(open_sources, 0);
	assert_int_equal(count_waiting(path), waiting);
	g_autoptr(job_t) job = job_open((const char *[]){ path, NULL }, NULL);
	g_autofree char *found = read_stacks(job);

	g_unlink(path);
	assert_string_equal(found, stacks);
}

static void a_source_with_only_samples_makes_a_recording(G_GNUC_UNUSED void **state)
{
	assert_recorded(runtime_table, "worker;[truncated];[anon];[kernel];3\n", 0);
}

static void one_more_row_unwinds_names_merges_and_classifies(G_GNUC_UNUSED void **state)
{
	g_autoptr(GPtrArray) table = g_ptr_array_new_null_terminated(1, NULL, true);

	for (const struct runtime *const *row = runtime_table; *row; row++)
		g_ptr_array_add(table, (void *)*row);
	g_ptr_array_insert(table, 0, (void *)&mock_runtime);
	assert_recorded((const void *)table->pdata,
			"worker;main;a;b;[kernel];2\n"
			"worker;main;a;spin;[kernel];1\n",
			1);
}

static void with_no_source_allowed_the_error_is_the_refusal(G_GNUC_UNUSED void **state)
{
	static const struct event_source *const sources[] = { &refused_source, &refused_source,
							      NULL };
	g_autoptr(GError) error = NULL;

	assert_null(open_first_of(sources, &(struct target){ .kind = TARGET_ALL }, &error));
	assert_string_equal(error->message, "not for this user");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_source_with_only_samples_makes_a_recording),
		cmocka_unit_test(one_more_row_unwinds_names_merges_and_classifies),
		cmocka_unit_test(with_no_source_allowed_the_error_is_the_refusal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
