/*
 * replay PID RECORDING THREADS,PROCESSES,SECONDS...
 *
 * Captures samples of a running program, and says so. Then, for each size, it deals them out to
 * that many made-up threads, and times their way through user space to a diagnosis.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/runtime_table.h"
#include "engine/source_table.h"
#include "recorder/recorder.h"
#include "report/diagnose.h"
#include "sources/sideband.h"

#define CAPTURE_HZ 1999
#define CAPTURE_NS (2 * NS_PER_S)
#define REPLAY_HZ 99
#define ROUNDS_PER_WINDOW 10
#define ROUND_NS (NS_PER_S / REPLAY_HZ)
#define CPUS 256

/* Deep stacks fill a ring with about so many, and then it is drained. */
#define THREADS_PER_BATCH 512

/* Above any real one. */
#define FIRST_PID (1 << 23)

struct captured {
	struct recorder_options stages;
	GPtrArray *samples; /* of one run of one program */
};

struct size {
	uint32_t threads, processes, seconds;
};

static void check(bool ok, GError *const *error)
{
	if (ok)
		return;
	tell("%s", (*error)->message);
	_exit(1);
}

/* A program that is started again and again is at new addresses each time. */
static void keep_sample(GHashTable *by_run, struct captured *captured,
			const struct sample_record *sample)
{
	GPtrArray *samples = g_hash_table_lookup(by_run, GSIZE_TO_POINTER(sample->start_stack));

	if (!samples) {
		samples = g_ptr_array_new();
		g_hash_table_insert(by_run, GSIZE_TO_POINTER(sample->start_stack), samples);
	}
	g_ptr_array_add(samples, g_memdup2(sample, sample->header.size_bytes));
	if (!captured->samples || samples->len > captured->samples->len)
		captured->samples = samples;
}

static struct captured capture_samples(uint32_t pid)
{
	struct capture_options options = { .target = target_create(true),
					   .frequency_hz = CAPTURE_HZ,
					   .window_ns = NS_PER_S,
					   .duration_ns = CAPTURE_NS,
					   .stop_fd = -1,
					   .stack_limit_bytes = 512 * KIB };
	g_autoptr(GHashTable) by_run = g_hash_table_new(NULL, NULL);
	GError *error = NULL;

	check(target_add_pid(options.target, pid, &error), &error);
	struct capture *capture = capture_create(source_table, &options, &error);

	check(capture, &error);
	struct processes *processes = processes_create();
	struct runtimes *runtimes =
		runtimes_create(runtime_table, &(struct runtime_options){ .processes = processes,
									  .capture = capture });
	struct captured captured = {
		.stages = { .stacks = { .kernel = { .name = capture_name_kernel_address,
						    .context = capture },
					.runtimes = runtimes },
			    .processes = processes,
			    .limits = &usual_limits },
	};

	runtimes_see_process(runtimes, pid);
	capture_start(capture);
	for (bool last = false; !last;) {
		struct batch *batch = capture_next(capture);
		const struct record_header *record = NULL;

		while ((record = record_after(batch->sideband, record)))
			processes_apply(processes, record);
		runtimes_see_batch(runtimes, batch);
		while ((record = record_after(batch->records, record)))
			if (record->kind == RECORD_SAMPLE)
				keep_sample(by_run, &captured, (const void *)record);
		last = batch->last;
		batch_destroy(batch);
	}
	return captured;
}

static void add_forks(struct batch *batch, uint32_t parent, uint32_t count, int64_t time_ns)
{
	for (uint32_t i = 0; i < count; i++) {
		struct process_record fork = { { RECORD_FORK, sizeof(fork), time_ns },
					       FIRST_PID + i,
					       parent };

		g_byte_array_append(batch->sideband, (void *)&fork, sizeof(fork));
	}
}

/* Every thread is sampled once, and once a window it says that it has run all along. */
static void add_round(struct batch *batch, const GPtrArray *samples, struct size size,
		      int64_t start_ns, uint64_t round, uint32_t first)
{
	for (uint32_t i = first; i < MIN(first + THREADS_PER_BATCH, size.threads); i++) {
		const struct sample_record *real =
			samples->pdata[(round * size.threads + i) % samples->len];
		struct who who = { i + 1, FIRST_PID + i % size.processes, FIRST_PID + i, i % CPUS,
				   "worker" };
		uint64_t age_ns = round * ROUND_NS + i * ROUND_NS / MAX(size.threads, 1);
		struct times_record times = { { RECORD_TIMES, sizeof(times), start_ns + age_ns },
					      who,
					      round ? TIMES_WINDOW : TIMES_FIRST,
					      .since_ns = start_ns,
					      .stretch_ns = { [PART_RUNNING] = age_ns } };
		struct sample_record head = *real;

		head.header.time_ns = times.header.time_ns;
		head.who = who;
		head.round = round;
		g_byte_array_append(batch->records, (void *)&head, sizeof(head));
		g_byte_array_append(batch->records, (const void *)(real + 1),
				    real->header.size_bytes - sizeof(head));
		if (round % ROUNDS_PER_WINDOW == 0)
			g_byte_array_append(batch->records, (void *)&times, sizeof(times));
	}
}

/* `recorder_ns` gets the real time without the copying, which is the draining thread's work. */
static struct progress record(const struct captured *captured, struct size size, const char *path,
			      int64_t *recorder_ns)
{
	const struct sample_record *first = captured->samples->pdata[0];
	int64_t start_ns = now_ns(), rounds = (int64_t)size.seconds * REPLAY_HZ;
	int64_t parts = (size.threads + THREADS_PER_BATCH - 1) / THREADS_PER_BATCH;
	struct run run = { .id = "replay",
			   .host = "host",
			   .kernel = "kernel",
			   .target = "replay",
			   .cpu_order = "shuffle",
			   .step_option = "auto",
			   .frequency_hz = REPLAY_HZ,
			   .cpus = CPUS,
			   .start_ns = start_ns,
			   .origin_ns = start_ns,
			   .window_ns = ROUNDS_PER_WINDOW * ROUND_NS };
	GError *error = NULL;
	struct writer *writer = writer_create(path, &run, &error);

	check(writer, &error);
	struct recorder *recorder = recorder_create(&captured->stages, writer, &run);

	for (int64_t i = 0, last_bytes = 0; i < rounds * parts; i++) {
		struct batch *batch = batch_create(last_bytes);

		if (!i)
			add_forks(batch, first->who.pid, size.processes, start_ns);
		add_round(batch, captured->samples, size, start_ns, i / parts,
			  i % parts * THREADS_PER_BATCH);
		last_bytes = batch->records->len;
		batch->drained_ns = start_ns + (i + 1) * ROUND_NS / parts;
		batch->last = i == rounds * parts - 1;
		*recorder_ns -= now_ns();
		check(recorder_take(recorder, batch, false, &error), &error);
		*recorder_ns += now_ns();
		batch_destroy(batch);
	}
	struct progress progress = recorder_progress(recorder);

	recorder_destroy(recorder);
	writer_destroy(writer);
	return progress;
}

static void replay(const struct captured *captured, struct size size, const char *path)
{
	struct rusage before, after;
	GError *error = NULL;

	getrusage(RUSAGE_SELF, &before);
	int64_t start_ns = own_cpu_ns(), elapsed_ns = 0;
	struct progress progress = record(captured, size, path, &elapsed_ns);
	int64_t recorded_ns = own_cpu_ns();
	struct job *job = job_open((const char *[]){ path, NULL }, &error);

	check(job && diagnose(job, &(struct diagnose_options){ .threads = 1 }, &error), &error);
	getrusage(RUSAGE_SELF, &after);
	printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %ld\n", progress.kept,
	       progress.whole, recorded_ns - start_ns, elapsed_ns, own_cpu_ns() - recorded_ns,
	       after.ru_maxrss - before.ru_maxrss);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	setlinebuf(stdout);
	struct captured captured = capture_samples(g_ascii_strtoull(argv[1], NULL, 10));

	if (!captured.samples) {
		tell("the target was idle");
		return 1;
	}
	puts("captured");
	/* The draining thread takes a lock of GLib's as it ends, which a fork would keep for ever.
	 */
	g_usleep(G_USEC_PER_SEC / 5);
	for (char **word = argv + 3; *word; word++) {
		g_auto(GStrv) parts = g_strsplit(*word, ",", 3);
		int status = 0;

		/* In a process of its own, so that each size has its own peak of memory. */
		if (g_strv_length(parts) == 3 && fork() == 0) {
			replay(&captured,
			       (struct size){ g_ascii_strtoull(parts[0], NULL, 10),
					      g_ascii_strtoull(parts[1], NULL, 10),
					      g_ascii_strtoull(parts[2], NULL, 10) },
			       argv[2]);
			_exit(0);
		}
		if (wait(&status) < 0 || status)
			return 1;
	}
	return 0;
}
