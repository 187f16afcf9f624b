#include "recording/tables.h"

#include <stddef.h>

#define MAX_CPU 65535

const char *const step_source_names[SOURCE_COUNT] = {
	[SOURCE_WINDOW] = "window",   [SOURCE_OPENMP] = "openmp", [SOURCE_PTHREAD] = "pthread",
	[SOURCE_MPI] = "mpi",	      [SOURCE_SYMBOL] = "symbol", [SOURCE_USDT] = "usdt",
	[SOURCE_MARKERS] = "markers",
};

static const char *const command_end_names[COMMAND_END_COUNT] = {
	[COMMAND_UNKNOWN] = "unknown",
	[COMMAND_EXITED] = "exited",
	[COMMAND_SIGNALLED] = "signalled",
};

static const char *const counter_names[COUNTER_COUNT] = {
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
	[COUNTER_IDLE_NS] = "idle-ns",
	[COUNTER_ALL_ASLEEP_NS] = "all-asleep-ns",
};

/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses): a member's name cannot be bracketed */

/* Each of these is about a member of the struct that ROW names at the time. */
#define COLUMN(text, member, ...) { .name = (text), .offset = offsetof(ROW, member),               \
	.type = _Generic(((ROW *)0)->member, bool: COLUMN_BOOL, int32_t: COLUMN_INT32,             \
			 uint32_t: COLUMN_UINT32, int64_t: COLUMN_INT64, const char *: COLUMN_TEXT), \
	__VA_ARGS__ }

/* The bounds leave room for the sums and differences that a report makes of them. */
#define OF_NUMBER .least = -1, .most = INT64_MAX / 4
#define OF_AMOUNT .most = INT64_MAX / 64
#define OF_SPAN .most = MAX_SPAN_NS

#define TEXT(member) COLUMN(#member, member)
#define NUMBER(member) COLUMN(#member, member, OF_NUMBER)
#define AMOUNT(member) COLUMN(#member, member, OF_AMOUNT)
#define SPAN(member) COLUMN(#member, member, OF_SPAN)
#define CPU(member) COLUMN(#member, member, .most = MAX_CPU)
#define ANY(member) COLUMN(#member, member, .least = INT64_MIN, .most = INT64_MAX)
#define UNLESS_ZERO(member) COLUMN(#member, member, OF_NUMBER, .nullable = true)
#define STEP(member) COLUMN(#member, member, OF_NUMBER, .nullable = true, .none = NO_STEP)
#define STATE(member) COLUMN(#member, member, .most = THREAD_BLOCKED)
#define ID UNLESS_ZERO(id) /* a row that is written without one gets the next */
#define PART(id, text, ...) COLUMN(text "_ns", part_ns[PART_##id], OF_SPAN),
#define CHOICE(text, member, list, otherwise)                                                      \
	COLUMN(text, member, .choices = G_N_ELEMENTS(list), .names = (list), .unknown = (otherwise))

/* NOLINTEND(bugprone-macro-parentheses) */

#define ROW struct run
static const struct column run_columns[] = {
	TEXT(id), TEXT(host), TEXT(kernel), TEXT(target), TEXT(cpu_order), TEXT(step_option),
	TEXT(job), NUMBER(frequency_hz), NUMBER(seed), NUMBER(wall), NUMBER(own_pid),
	COLUMN("cpus", cpus, .most = MAX_CPU + 1), NUMBER(started_unix_ns), NUMBER(start_ns),
	NUMBER(origin_ns), NUMBER(window_ns), NUMBER(end_ns), NUMBER(finished),
	CHOICE("command_end", command_end, command_end_names, COMMAND_UNKNOWN),
	COLUMN("command_code", command_code, .most = UINT8_MAX),
	COLUMN("stop_signal", stop_signal, .most = UINT8_MAX), TEXT(cut_short),
	TEXT(share_fields), NUMBER(summed), NUMBER(has_path), NUMBER(path_end_ns), TEXT(event),
	SPAN(event_period), TEXT(source) };
#undef ROW
#define ROW struct count_row
static const struct column count_columns[] = {
	NUMBER(time_ns), CHOICE("name", counter, counter_names, COUNTER_COUNT), SPAN(value) };
#undef ROW
#define ROW struct cpu_time_row
static const struct column cpu_time_columns[] = { NUMBER(time_ns), CPU(cpu), EACH_PART(PART) };
#undef ROW
#define ROW struct thread_row
static const struct column thread_columns[] = {
	NUMBER(id), NUMBER(pid), NUMBER(tid), TEXT(name), NUMBER(start_ns), UNLESS_ZERO(end_ns),
	NUMBER(creator), TEXT(allowed_cpus), TEXT(quota_file), SPAN(quota_millicpus), TEXT(rank) };
#undef ROW
#define ROW struct frame_row
static const struct column frame_columns[] = {
	ID, COLUMN("kind", frame.kind, .choices = FRAME_KIND_COUNT, .unknown = FRAME_NATIVE),
	COLUMN("name", frame.name), COLUMN("module", frame.module), COLUMN("source", frame.source),
	COLUMN("line", frame.line, .most = INT_MAX, .nullable = true) };
#undef ROW
#define ROW struct stack_row
static const struct column stack_columns[] = { ID, UNLESS_ZERO(parent), NUMBER(frame) };
#undef ROW
#define ROW struct sample_row
static const struct column sample_columns[] = {
	NUMBER(time_ns), NUMBER(thread), CPU(cpu), NUMBER(round), NUMBER(stack), STATE(state),
	COLUMN("weight", weight, .most = UINT32_MAX), AMOUNT(flags), STEP(step),
	UNLESS_ZERO(fragment), SPAN(link_ns), COLUMN("others_awake", others_awake, .most = INT32_MAX) };
#undef ROW
#define ROW struct task_row
static const struct column task_columns[] = {
	ID, NUMBER(pid), NUMBER(tid), TEXT(name), NUMBER(used_ns) };
#undef ROW
#define ROW struct site_row
static const struct column site_columns[] = {
	ID, CHOICE("source", source, step_source_names, SOURCE_OPENMP), TEXT(name), NUMBER(place),
	NUMBER(team), NUMBER(named), NUMBER(iterates) };
#undef ROW
#define ROW struct step_row
static const struct column step_columns[] = {
	ID, NUMBER(number), NUMBER(site), NUMBER(start_ns), NUMBER(end_ns), SPAN(serial_ns),
	COLUMN("shares", shares, .packed = true) };
#undef ROW
#define ROW struct share_row
static const struct column share_columns[] = {
	NUMBER(step), NUMBER(thread), CPU(cpu), NUMBER(arrive_ns), SPAN(wait_ns), EACH_PART(PART)
	NUMBER(preempted_by), NUMBER(interrupted_by), COLUMN("counted_ns", counted.counted_ns, OF_SPAN),
	COLUMN("instructions", counted.instructions, OF_SPAN),
	COLUMN("cycles", counted.cycles, OF_SPAN) };
static const struct column window_columns[] = {
	COLUMN("number", step, OF_NUMBER), NUMBER(thread), CPU(cpu), EACH_PART(PART)
	NUMBER(preempted_by) };
#undef ROW
#define ROW struct input_row
static const struct column input_columns[] = {
	NUMBER(time_ns), NUMBER(thread), SPAN(blocked_ns), SPAN(waits), SPAN(bytes), NUMBER(feeder),
	NUMBER(from_parent) };
#undef ROW
#define ROW struct fragment_row
static const struct column fragment_columns[] = {
	STEP(step), TEXT(name), ANY(stage), ANY(microbatch), NUMBER(thread), AMOUNT(begin_ns),
	AMOUNT(end_ns), ID };
#undef ROW
#define ROW struct gauge_row
static const struct column gauge_columns[] = { ID, TEXT(name), TEXT(label) };
#undef ROW
#define ROW struct reading_row
static const struct column reading_columns[] = {
	NUMBER(time_ns), NUMBER(thread), NUMBER(gauge), ANY(value), STEP(step) };
#undef ROW
#define ROW struct stretch_row
static const struct column stretch_columns[] = {
	NUMBER(until_ns), NUMBER(from_ns), NUMBER(first_step), NUMBER(last_step) };
#undef ROW
#define ROW struct sum_row
static const struct column sum_columns[] = {
	NUMBER(until_ns), NUMBER(thread), CPU(cpu), NUMBER(stack), STATE(state), AMOUNT(flags),
	COLUMN("samples", samples, .most = UINT32_MAX), COLUMN("weight", weight, .most = UINT32_MAX) };
#undef ROW
#define ROW struct step_sum_row
static const struct column step_sum_columns[] = {
	NUMBER(windowed), NUMBER(step), COLUMN("samples", samples, .most = UINT32_MAX) };
#undef ROW

#define TABLE(kind, text, ...) [TABLE_##kind] = { .name = (text), .columns = kind##_columns,       \
	.column_count = G_N_ELEMENTS(kind##_columns), .row_bytes = sizeof(kind##_row_t), __VA_ARGS__ }

const struct table tables[TABLE_COUNT] = {
	TABLE(run, "run"),
	TABLE(count, "counts"),
	TABLE(cpu_time, "cpu_times"),
	TABLE(thread, "threads", .key = "id",
	      .conflict = "UPDATE SET (pid, tid, name, start_ns, end_ns, creator, allowed_cpus,"
			  " quota_file, quota_millicpus, rank) = (excluded.pid, excluded.tid,"
			  " excluded.name, excluded.start_ns, excluded.end_ns, excluded.creator,"
			  " excluded.allowed_cpus, excluded.quota_file, excluded.quota_millicpus,"
			  " excluded.rank)"),
	TABLE(frame, "frames", .key = "id",
	      .conflict = "UPDATE SET (kind, name, module) = (excluded.kind, excluded.name, excluded.module)"),
	TABLE(stack, "stacks", .key = "id"),
	TABLE(sample, "samples", .key = "time_ns, thread", .pruned_by = "time_ns",
	      /* A thread has one sample at a time; a second is dropped. */
	      .conflict = "UPDATE SET weight = weight WHERE drop_sample(time_ns, thread, excluded.cpu,"
			  " excluded.stack, excluded.state, excluded.flags, excluded.weight, excluded.step)"),
	TABLE(task, "tasks", .key = "id"),
	TABLE(site, "sites", .key = "id", .conflict = "UPDATE SET name = excluded.name"),
	TABLE(step, "steps", .key = "id", .pruned_by = "end_ns"),
	TABLE(share, "shares", .key = "step, thread"), /* kept within the steps; see shares.h */
	TABLE(window, "windows", .key = "number, thread", .adds_parts = true,
	      .conflict = "UPDATE SET preempted_by = iif(excluded.preempted_ns > preempted_ns,"
			  " excluded.preempted_by, preempted_by)"),
	TABLE(input, "inputs", .pruned_by = "time_ns"),
	TABLE(fragment, "fragments", .key = "id", .pruned_by = "end_ns"),
	TABLE(gauge, "gauges", .key = "id"),
	TABLE(reading, "readings", .key = "time_ns, thread, gauge", .pruned_by = "time_ns",
	      .conflict = "UPDATE SET value = excluded.value, step = excluded.step"),
	TABLE(stretch, "stretches", .key = "until_ns", .pruned_by = "from_ns", .optional = true),
	TABLE(sum, "sums", .key = "until_ns, thread, cpu, stack, state, flags", .optional = true,
	      .conflict = "UPDATE SET samples = samples + excluded.samples,"
			  " weight = weight + excluded.weight"),
	TABLE(step_sum, "step_sums", .key = "windowed, step", .optional = true,
	      .conflict = "UPDATE SET samples = samples + excluded.samples"),
};
/* clang-format on */
