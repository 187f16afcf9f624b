#include "recording/schema.h"

#include "recording/rows.h"

const char *const step_source_names[SOURCE_COUNT] = {
	[SOURCE_WINDOW] = "window",   [SOURCE_OPENMP] = "openmp", [SOURCE_PTHREAD] = "pthread",
	[SOURCE_MPI] = "mpi",	      [SOURCE_SYMBOL] = "symbol", [SOURCE_USDT] = "usdt",
	[SOURCE_MARKERS] = "markers",
};

const char *const counter_names[COUNTER_COUNT] = {
	[COUNTER_TAKEN] = "taken",
	[COUNTER_RING_FULL] = "ring-full",
	[COUNTER_NO_STACK] = "no-stack",
	[COUNTER_LOST_MARKS] = "lost-marks",
	[COUNTER_LOST_MAPPINGS] = "lost-mappings",
	[COUNTER_STEPS_LEFT_OUT] = "steps-left-out",
	[COUNTER_FRAGMENT_MARKS_SKIPPED] = "fragment-marks-skipped",
	[COUNTER_READINGS_SKIPPED] = "readings-skipped",
	[COUNTER_UNPROBED_NS] = "unprobed-ns",
	[COUNTER_DRAINS] = "drains",
	[COUNTER_DRAINED_BYTES] = "drained-bytes",
	[COUNTER_RING_PEAK_BYTES] = "ring-peak-bytes",
	[COUNTER_RING_SIZE_BYTES] = "ring-size-bytes",
	[COUNTER_OWN_CPU_NS] = "own-cpu-ns",
};

#define PARTS                                                                                      \
	"running_ns INT, preempted_ns INT, throttled_ns INT, blocked_ns INT, interrupts_ns INT, "  \
	"steal_ns INT, waking_ns INT"

/* clang-format off */
const char recording_schema[] =
"PRAGMA application_id = " G_STRINGIFY(RECORDING_APPLICATION_ID) ";"
"PRAGMA user_version = " G_STRINGIFY(RECORDING_FORMAT_VERSION) ";"

"CREATE TABLE run(id TEXT, host TEXT, kernel TEXT, target TEXT, cpu_order TEXT, step_option TEXT,"
" job TEXT, frequency_hz INT, seed INT, wall INT, own_pid INT, cpus INT, started_unix_ns INT,"
" start_ns INT, origin_ns INT, window_ns INT, end_ns INT, finished INT);"
"CREATE TABLE counts(time_ns INT, name TEXT, value INT);"
"CREATE TABLE cpu_times(time_ns INT, cpu INT, " PARTS ");"
"CREATE TABLE threads(id INTEGER PRIMARY KEY, pid INT, tid INT, name TEXT, start_ns INT,"
" end_ns INT);"
"CREATE TABLE frames(id INTEGER PRIMARY KEY, kind INT, name TEXT, module TEXT, source TEXT,"
" line INT);"
"CREATE TABLE stacks(id INTEGER PRIMARY KEY, parent INT, frame INT);"
"CREATE TABLE samples(time_ns INT, thread INT, cpu INT, round INT, stack INT, state INT,"
" weight INT, dealt INT, whole INT, waiting INT, step INT, fragment INT,"
" PRIMARY KEY(time_ns, thread)) WITHOUT ROWID;"
"CREATE TABLE culprits(id INTEGER PRIMARY KEY, pid INT, tid INT, name TEXT);"
"CREATE TABLE sites(id INTEGER PRIMARY KEY, source TEXT, name TEXT, place INT, team INT,"
" named INT);"
"CREATE TABLE steps(id INTEGER PRIMARY KEY, number INT, site INT, start_ns INT, end_ns INT,"
" serial_ns INT);"
"CREATE TABLE shares(step INT, thread INT, cpu INT, arrive_ns INT, wait_ns INT, " PARTS ","
" holder INT, interrupt INT, PRIMARY KEY(step, thread)) WITHOUT ROWID;"
"CREATE TABLE windows(number INT, thread INT, cpu INT, " PARTS ", holder INT,"
" PRIMARY KEY(number, thread)) WITHOUT ROWID;"
"CREATE TABLE inputs(time_ns INT, thread INT, blocked_ns INT, waits INT, bytes INT, feeder INT,"
" from_parent INT);"
"CREATE TABLE fragments(step INT, name TEXT, stage INT, microbatch INT, thread INT, begin_ns INT,"
" end_ns INT, id INTEGER PRIMARY KEY);"
"CREATE TABLE gauges(id INTEGER PRIMARY KEY, name TEXT, label TEXT);"
"CREATE TABLE readings(time_ns INT, thread INT, gauge INT, value INT, step INT,"
" PRIMARY KEY(time_ns, thread, gauge)) WITHOUT ROWID;"

"CREATE VIEW v_fragments AS SELECT f.step, f.name, f.stage, f.microbatch, t.pid, t.tid, f.begin_ns,"
" f.end_ns FROM fragments f JOIN threads t ON t.id = f.thread;"

"CREATE VIEW v_run AS SELECT *, step_option != 'none' AND"
" NOT EXISTS (SELECT 1 FROM sites WHERE named) AND"
" (SELECT count(*) FROM (SELECT 1 FROM steps LIMIT " G_STRINGIFY(MIN_BARRIER_STEPS) ")) < "
G_STRINGIFY(MIN_BARRIER_STEPS) " AS windowed FROM run;"

"CREATE VIEW v_samples AS SELECT s.time_ns, s.round, s.cpu, t.pid, t.tid,"
" iif((SELECT windowed FROM v_run), (SELECT (s.time_ns - origin_ns) / window_ns FROM run), s.step)"
" AS step, t.name, s.stack, s.dealt, s.whole, s.waiting, f.name AS fragment, f.stage, f.microbatch"
" FROM samples s JOIN threads t ON t.id = s.thread LEFT JOIN fragments f ON f.id = s.fragment"
" WHERE s.state = 0;"

"CREATE VIEW v_gauges AS SELECT r.time_ns, g.name, g.label, r.value, t.pid, t.tid,"
" iif((SELECT windowed FROM v_run), (SELECT (r.time_ns - origin_ns) / window_ns FROM run), r.step)"
" AS step FROM readings r JOIN gauges g ON g.id = r.gauge JOIN threads t ON t.id = r.thread;"

"CREATE VIEW v_frames AS SELECT s.id AS stack, s.parent AS caller, f.name, f.kind, f.module,"
" f.source, f.line FROM stacks s JOIN frames f ON f.id = s.frame;"

"CREATE VIEW v_steps AS SELECT s.number AS step, p.source, p.name AS site, s.start_ns, s.end_ns,"
" s.serial_ns FROM steps s JOIN sites p ON p.id = s.site"
" WHERE p.named = (SELECT max(named) FROM sites);"

"CREATE VIEW v_arrivals AS SELECT s.number AS step, t.pid, t.tid, t.name, a.cpu, a.arrive_ns,"
" a.wait_ns, " PART_COLUMNS ", c.name AS preempted_by"
" FROM shares a JOIN steps s ON s.id = a.step JOIN sites p ON p.id = s.site"
" JOIN threads t ON t.id = a.thread LEFT JOIN culprits c ON c.id = a.holder"
" WHERE p.named = (SELECT max(named) FROM sites);"

"CREATE VIEW v_windows AS SELECT w.number AS step, t.pid, t.tid, t.name, w.cpu, " PART_COLUMNS ","
" c.name AS preempted_by FROM windows w JOIN threads t ON t.id = w.thread"
" LEFT JOIN culprits c ON c.id = w.holder;";

#define START "(SELECT start_ns FROM run)"

const char recording_pruning[] =
/* The oldest count that stays takes in some of the samples that go. */
"UPDATE counts SET value = max(0, value - (SELECT count(*) FROM samples WHERE state = 0 AND"
" time_ns < " START " AND time_ns > (SELECT coalesce(max(time_ns), 0) FROM counts"
" WHERE name = 'taken' AND time_ns <= " START ")))"
" WHERE rowid = (SELECT min(rowid) FROM counts WHERE name = 'taken' AND time_ns > " START ");"
"DELETE FROM samples WHERE time_ns < " START ";"
"DELETE FROM counts WHERE time_ns <= " START ";"
"DELETE FROM cpu_times WHERE time_ns <= " START ";"
"DELETE FROM windows WHERE number < (SELECT (start_ns - origin_ns) / window_ns FROM run);"
"DELETE FROM shares WHERE step IN (SELECT id FROM steps WHERE end_ns < " START ");"
"DELETE FROM steps WHERE end_ns < " START ";"
/* A named one stays, since it says what kind of steps the run has. */
"DELETE FROM sites WHERE NOT named AND id NOT IN (SELECT site FROM steps);"
"DELETE FROM fragments WHERE end_ns < " START ";"
/* A step can outlast a worker, and a sample can land in a thread's exit. */
"DELETE FROM inputs WHERE time_ns < " START ";"
"DELETE FROM readings WHERE time_ns < " START ";"
"DELETE FROM gauges WHERE id NOT IN (SELECT gauge FROM readings);"
"DELETE FROM threads WHERE end_ns < " START " AND id NOT IN (SELECT thread FROM samples"
" UNION SELECT thread FROM shares UNION SELECT thread FROM windows);"
/* The last stays, so that a number that an open step still holds never names another. */
"DELETE FROM culprits WHERE id NOT IN (SELECT holder FROM shares UNION SELECT interrupt FROM shares"
" UNION SELECT holder FROM windows UNION SELECT feeder FROM inputs"
" UNION SELECT max(id) FROM culprits);"
"WITH RECURSIVE used(id) AS (SELECT stack FROM samples UNION SELECT parent FROM stacks"
" JOIN used USING (id) WHERE parent NOT NULL) DELETE FROM stacks WHERE id NOT IN used;"
"DELETE FROM frames WHERE id NOT IN (SELECT frame FROM stacks);";
/* clang-format on */
