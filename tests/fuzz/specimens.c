#include "specimens.h"

#include <sqlite3.h>

#include "../unit/madeup.h"

#define STEPS 20

/* clang-format off */
static const char for_all[] =
"UPDATE run SET id = host, job = 'job';"
"DELETE FROM counts;"
"INSERT INTO counts SELECT end_ns, column1, column2 FROM run, (VALUES ('taken', 90),"
" ('ring-full', 1), ('no-stack', 1), ('lost-mappings', 1), ('drains', 4), ('drained-bytes', 900),"
" ('ring-peak-bytes', 400), ('own-cpu-ns', 5000), ('steps-left-out', 1), ('unprobed-ns', 0));"
"INSERT INTO windows SELECT (arrive_ns - origin_ns) / window_ns AS number, thread, cpu,"
" sum(running_ns), sum(preempted_ns), sum(throttled_ns), sum(blocked_ns), 0, 0, 0, preempted_by"
" FROM shares, run GROUP BY number, thread;"
"INSERT INTO cpu_times SELECT end_ns, cpu, running_ns, preempted_ns, 0, blocked_ns, 0, 0, 0"
" FROM windows, run;"
"UPDATE frames SET kind = 4, source = '/opt/solver.py', line = 7 WHERE name = 'residual';"
"UPDATE frames SET kind = 5 WHERE name = 'stencil';"
"UPDATE frames SET kind = 2 WHERE name = 'dot';";

#define GAUGE                                                                                      \
"INSERT INTO gauges VALUES (1, 'prefetched', 'train');"                                            \
"INSERT INTO readings SELECT start_ns, 1, 1, iif(number % 2, 0, 4096), number FROM steps;"

/* A writer makes none for so few samples. */
static const char with_sums[] =
"INSERT INTO stretches SELECT max(time_ns) + 1, min(time_ns), min(step), max(step) FROM samples"
" WHERE step < 12 GROUP BY step / 6;"
"INSERT INTO sums SELECT until_ns, thread, cpu, stack, state, flags, count(*), sum(weight)"
" FROM stretches, samples WHERE time_ns >= from_ns AND time_ns < until_ns"
" GROUP BY 1, 2, 3, 4, 5, 6;";

static const char with_input[] =
"UPDATE run SET wall = 1;"
"UPDATE samples SET state = 1, weight = 3 WHERE round % 7 = 0;"
"INSERT INTO inputs SELECT end_ns, 1 + id % 2, 9000000, 2, 4096, 1, id % 2 FROM steps;";

static const char without_steps[] =
GAUGE "DELETE FROM steps; DELETE FROM sites; UPDATE samples SET step = NULL;"
"INSERT INTO inputs SELECT time_ns, 1, 9000000, 2, 4096, 0, 0 FROM readings;"
"UPDATE threads SET end_ns = (SELECT end_ns FROM run), tid = iif(id = 1, pid, tid);";

/* Two stages and two microbatches under GPipe, in each of the first steps. */
static const char with_fragments[] =
GAUGE "UPDATE sites SET source = 'markers', named = 1;"
"INSERT INTO fragments SELECT number, column1, column2, column3, 1 + column2,"
" start_ns + column4 * 1000000, start_ns + column4 * 1000000 + 900000, NULL FROM steps,"
" (VALUES ('fwd', 0, 0, 0), ('fwd', 0, 1, 1), ('fwd', 1, 0, 1), ('fwd', 1, 1, 2),"
" ('bwd', 1, 0, 3), ('bwd', 1, 1, 4), ('bwd', 0, 0, 4), ('bwd', 0, 1, 5),"
" ('update', 0, -1, 6), ('load', 0, -1, 7), ('all reduce', 1, -1, 6)) WHERE number < 4;"
"UPDATE samples SET fragment = (SELECT id FROM fragments WHERE step = samples.step);";

static const struct {
	struct madeup job;
	const char *changes;
} specimens[SPECIMEN_COUNT] = {
	[SPECIMEN_BARRIERS] = { { .workers = 3, .sites = 2, .roaming = true, .faults = {
		{ 1, FAULT_ON_WORKER, 1, PART_RUNNING, .function = "extra" },
		{ 2, FAULT_ON_CPU, 2, PART_PREEMPTED } } }, with_sums },
	[SPECIMEN_WALL] = { { .workers = 3, .faults = {
		{ 4, FAULT_ON_WORKER, 2, PART_BLOCKED, .every = 3, .function = "read" } } }, with_input },
	[SPECIMEN_WINDOWS] = { { .workers = 2, .faults = {
		{ 1, FAULT_ON_CPU, 1, PART_PREEMPTED },
		{ 1, FAULT_ON_EVERYONE, 0, PART_THROTTLED, .every = 2 } } }, without_steps },
	[SPECIMEN_PIPELINE] = { { .workers = 2, .faults = {
		{ 1, FAULT_ON_EVERYONE, 0, PART_BLOCKED, .every = 2 } } }, with_fragments },
	[SPECIMEN_HOST] = { { .hosts = 2, .faults = {
		{ 1, FAULT_ON_HOST, 0, PART_INTERRUPTS } } }, "" },
	[SPECIMEN_OTHER_HOST] = { { .hosts = 2, .host = 1, .clock_offset_ns = NS_PER_S, .faults = {
		{ 1, FAULT_ON_HOST, 0, PART_INTERRUPTS } } }, "" },
	[SPECIMEN_MARKED_HOST] = { { .hosts = 2, .faults = {
		{ 2, FAULT_ON_ANYONE, 0, PART_RUNNING, .every = 4 } } }, with_fragments },
	[SPECIMEN_OTHER_MARKED_HOST] = { { .hosts = 2, .host = 1, .faults = {
		{ 2, FAULT_ON_ANYONE, 0, PART_RUNNING, .every = 4 } } }, with_fragments },
};
/* clang-format on */

static char *write_specimen(enum specimen specimen)
{
	g_autofree char *name = g_strdup_printf("specimen-%d.cprof", specimen);
	/* Small pages, so that a flipped byte more likely lands in something. */
	g_autofree char *sql =
		g_strconcat("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;", for_all,
			    specimens[specimen].changes, "PRAGMA page_size = 512; VACUUM", NULL);
	struct madeup job = specimens[specimen].job;
	char *path = scratch_path(name);
	sqlite3 *db;

	job.steps = STEPS;
	g_assert_true(madeup_write(&job, path, NULL));
	if (sqlite3_open(path, &db) || sqlite3_exec(db, sql, NULL, NULL, NULL))
		g_error("%s: %s", path, sqlite3_errmsg(db));
	sqlite3_close(db);
	return path;
}

const char *specimen_path(enum specimen specimen)
{
	static char *paths[SPECIMEN_COUNT];

	return paths[specimen] ?: (paths[specimen] = write_specimen(specimen));
}
