/* The rows of a recording, as the writer takes them and the reader gives them back. */
#pragma once

#include "base/activity.h"
#include "base/frame.h"
#include "recording/parts.h"

#define RECORDING_APPLICATION_ID 0x63707266 /* "cprf" */
#define RECORDING_FORMAT_VERSION 2

#define NO_STEP (-1)

/* The longest step or window, or part of one, that a reader gives: three days, so that sums hold.
 */
#define MAX_SPAN_NS (INT64_C(1) << 48)

/* With fewer steps than this between barriers, windows of time say more about a run. */
#define MIN_BARRIER_STEPS 3

/* How a run's target begins, unless it is a command. */
#define TARGET_TEXT_ALL "all processes"
#define TARGET_TEXT_PIDS "PID"
#define TARGET_TEXT_CGROUP "cgroup "

/* Two values of a run's `step_option`. Plain "auto" chooses between them. */
#define STEP_BY_ITERATION "auto:iteration"
#define STEP_BY_BARRIERS "auto:barriers"

#define SOURCE_NAME_PERF "perf"

enum command_end {
	COMMAND_UNKNOWN, /* there was none, or it outlived the recording */
	COMMAND_EXITED,
	COMMAND_SIGNALLED,
	COMMAND_END_COUNT,
};

struct run {
	const char *id; /* random: no two recordings share it */
	const char *host;
	const char *kernel;
	const char *target;
	const char
		*source; /* of its events: "bpf", which format 1 leaves out, or SOURCE_NAME_PERF */
	const char *cpu_order;
	const char *step_option;
	const char *event;    /* on which samples were taken, or "" for time */
	int64_t event_period; /* how many of those each stands for */
	const char *job;      /* the launcher's id for the job that we are a part of, or "" */
	int64_t frequency_hz;
	int64_t seed;
	int64_t wall;
	int64_t own_pid;
	int64_t cpus; /* online at the start */
	int64_t started_unix_ns;
	int64_t start_ns;  /* of what this recording holds */
	int64_t origin_ns; /* of window 0; earlier, if the run began in another recording */
	int64_t window_ns;
	int64_t end_ns;
	int64_t finished;
	enum command_end command_end;
	int64_t command_code;	  /* its exit status, or its signal */
	int64_t stop_signal;	  /* that ended the sampling, and that the command got too; or 0 */
	const char *cut_short;	  /* why the recording ends before the run was meant to, or "" */
	const char *share_fields; /* see shares.h; "" where each share has a row */
	bool summed;		  /* its sums are true of its samples */
	bool has_path;		  /* its samples have `link_ns` and `others_awake` */
	int64_t path_end_ns; /* the time of the critical path's last sample; the writer sets it */
};

/* Then it has no steps, no path, and no samples in the kernel or off the CPU. */
static inline bool run_is_unprivileged(const struct run *run)
{
	return !g_strcmp0(run->source, SOURCE_NAME_PERF);
}

static inline int64_t window_at(const struct run *run, int64_t time_ns)
{
	return MAX(time_ns - run->origin_ns, 0) / run->window_ns;
}

struct thread_row {
	uint32_t id;
	uint32_t pid;
	uint32_t tid;
	const char *name;
	int64_t start_ns;
	int64_t end_ns; /* or 0 if it outlived the recording */

	/* Each is zero or "" if it is not known. */
	uint32_t creator;	  /* the id of the thread that started it */
	const char *allowed_cpus; /* such as "0-3,8", when it last ran */
	const char *quota_file;	  /* this and the next: of the quota that last throttled it */
	int64_t quota_millicpus;
	const char *rank; /* in decimal. One thread of a process tells it for all. */
};

/* One that preempted a thread of the target or fed it, or with PID 0 maybe an interrupt. */
struct task_row {
	uint32_t id;
	uint32_t pid;
	uint32_t tid;
	const char *name;
	int64_t used_ns; /* the end of the last step that names it */
};

struct frame_row {
	uint32_t id;
	struct frame frame;
};

struct stack_row {
	uint32_t id;
	uint32_t parent; /* the stack without its leaf, or 0 */
	uint32_t frame;
};

struct sample_row {
	int64_t time_ns;
	int64_t round;
	int64_t step;
	uint32_t thread;
	uint32_t cpu;
	uint32_t stack;
	uint32_t weight;
	enum thread_state state;
	/* From the lowest bit up, and part of the format. A new one goes last, and takes no room.
	 */
	union {
		uint32_t flags;
		struct {
			bool dealt : 1;
			bool whole : 1;
			bool waiting : 1;	   /* in a barrier or the like that was probed */
			unsigned int activity : 4; /* read it with sample_activity() */
			bool holds_gil : 1;
			bool helps : 1; /* its thread is a runtime's own, and no worker */
		};
	};
	int64_t fragment; /* the id of its row, or 0; set by writer_fragment() */
	int64_t link_ns;  /* how long before it its predecessor on the path was taken; 0 for none */
	uint32_t others_awake; /* the target's other threads that were running or runnable */
};

/* Format 1 has only `waiting`. An activity that a later release adds is read like none. */
static inline enum activity sample_activity(const struct sample_row *row)
{
	if (row->activity != ACTIVITY_OWN && row->activity < ACTIVITY_COUNT)
		return row->activity;
	return row->waiting ? ACTIVITY_WAITING : ACTIVITY_OWN;
}

static inline bool sample_spins(const struct sample_row *row)
{
	return row->state == THREAD_ON_CPU && activity_waits(sample_activity(row));
}

enum step_source {
	SOURCE_WINDOW,
	SOURCE_OPENMP,
	SOURCE_PTHREAD,
	SOURCE_MPI,
	SOURCE_SYMBOL,
	SOURCE_USDT,
	SOURCE_MARKERS,
	SOURCE_COUNT,
};

extern const char *const step_source_names[SOURCE_COUNT];

/* Where one team's steps end: a call of a barrier, a region, or the step that the user named. */
struct site_row {
	enum step_source source;
	const char *name; /* of the calling function */
	uint32_t place;	  /* tells apart the calls within that function */
	uint32_t team;	  /* the lowest of its threads' ids */
	bool named;	  /* its steps are the job's own, and barriers lie within them */
	uint32_t id;
	bool iterates; /* of a named one: we found its loop, and the user did not name it */
};

struct step_row {
	int64_t id;
	int64_t number;
	uint32_t site;
	int64_t start_ns;
	int64_t end_ns;
	int64_t serial_ns;  /* at its start, before the team was set to work */
	const char *shares; /* for the writer alone; they are read as a table of their own */
};

/* From hardware counters, over `counted_ns` of a worker's running time. Zeros without them. */
struct counted_work {
	int64_t counted_ns, instructions, cycles;
};

static inline void counted_work_add(struct counted_work *into, const struct counted_work *from)
{
	into->counted_ns += from->counted_ns;
	into->instructions += from->instructions;
	into->cycles += from->cycles;
}

/* One thread's time in one step or window. */
struct share_row {
	uint32_t thread;
	uint32_t cpu;
	int64_t arrive_ns;
	int64_t wait_ns;	     /* for the others, whether it spun or slept */
	int64_t part_ns[PART_COUNT]; /* the rest of its time */
	uint32_t preempted_by;	     /* the id of a task, or 0 */
	uint32_t interrupted_by;     /* likewise */
	int64_t step;		     /* the id of its step, or the number of its window */
	struct counted_work counted;
};

/* The time of the target's threads on one CPU, since its last such row. */
struct cpu_time_row {
	int64_t time_ns;
	uint32_t cpu;
	int64_t part_ns[PART_COUNT];
};

/* One thread's waits for a pipe or a socket, since its last such row. */
struct input_row {
	int64_t time_ns;
	uint32_t thread;
	int64_t blocked_ns;
	int64_t waits;
	int64_t bytes;
	uint32_t feeder; /* the id of a task, or 0 */
	bool from_parent;
};

/* One piece of a pipeline's step, between cprof_fragment_begin() and cprof_fragment_end(). */
struct fragment_row {
	int64_t step; /* the number that its thread had last given cprof_step(), or NO_STEP */
	const char *name;
	int32_t stage;
	int32_t microbatch;
	uint32_t thread;
	int64_t begin_ns;
	int64_t end_ns;
	int64_t id;
};

struct gauge_row {
	uint32_t id;
	const char *name;
	const char *label;
};

/* One call of cprof_gauge(). A cursor gives `gauge`, and the writer takes the two texts. */
struct reading_row {
	const char *name;
	const char *label;
	int64_t time_ns;
	uint32_t thread;
	int64_t value;
	int64_t step; /* if its thread marks steps; else NO_STEP, and it is labelled like a sample
		       */
	uint32_t gauge;
};

/* What is counted over time. The names, in tables.c, are part of the format. */
enum counter {
	COUNTER_TAKEN,	   /* samples, as BPF counted them */
	COUNTER_RING_FULL, /* samples lost */
	COUNTER_NO_STACK,  /* samples kept without their user stack, as a ring ran short */
	COUNTER_LOST_MARKS,
	COUNTER_LOST_MAPPINGS,
	COUNTER_STEPS_LEFT_OUT,
	COUNTER_FRAGMENT_MARKS_SKIPPED,
	COUNTER_READINGS_SKIPPED, /* of gauges beyond the most that are kept */
	COUNTER_UNPROBED_NS,
	COUNTER_DRAINS,
	COUNTER_DRAINED_BYTES,
	COUNTER_OWN_CPU_NS,
	COUNTER_IDLE_NS,       /* of all the host's CPUs together */
	COUNTER_ALL_ASLEEP_NS, /* all the target's threads; only without root */

	/* These two are levels, not amounts to be summed. */
	COUNTER_RING_PEAK_BYTES,
	COUNTER_RING_SIZE_BYTES,
	COUNTER_COUNT,
};

struct count_row {
	int64_t time_ns;
	enum counter counter; /* COUNTER_COUNT for one that this release does not know */
	int64_t value;
};

/* A stretch of time whose samples have been summed. None overlaps another. */
struct stretch_row {
	int64_t from_ns;
	int64_t until_ns;
	int64_t first_step, last_step; /* no sample in it is of a step outside these */
};

/* The samples of one stretch that differ only in their time, round, step and fragment. */
struct sum_row {
	int64_t until_ns; /* of the stretch */
	uint32_t thread;
	uint32_t cpu;
	uint32_t stack;
	enum thread_state state;
	uint32_t flags;
	int64_t samples;
	int64_t weight;
};

/* The samples on the CPU in one step, or in one window. */
struct step_sum_row {
	bool windowed;
	int64_t step; /* its number */
	int64_t samples;
};

/* The tables, each with its name for rows_each() and the struct that its rows are. */
#define EACH_TABLE(TABLE)                                                                          \
	TABLE(run, run)                                                                            \
	TABLE(window, share_row)                                                                   \
	TABLE(count, count_row)                                                                    \
	TABLE(cpu_time, cpu_time_row)                                                              \
	TABLE(thread, thread_row)                                                                  \
	TABLE(frame, frame_row)                                                                    \
	TABLE(stack, stack_row)                                                                    \
	TABLE(sample, sample_row)                                                                  \
	TABLE(task, task_row)                                                                      \
	TABLE(site, site_row)                                                                      \
	TABLE(step, step_row)                                                                      \
	TABLE(share, share_row)                                                                    \
	TABLE(input, input_row)                                                                    \
	TABLE(fragment, fragment_row)                                                              \
	TABLE(gauge, gauge_row)                                                                    \
	TABLE(reading, reading_row)                                                                \
	TABLE(stretch, stretch_row)                                                                \
	TABLE(sum, sum_row)                                                                        \
	TABLE(step_sum, step_sum_row)

#define TABLE_CONSTANT(kind, row) TABLE_##kind,
#define TABLE_ROW_TYPE(kind, row) typedef struct row kind##_row_t;

enum table_id {
	EACH_TABLE(TABLE_CONSTANT) TABLE_COUNT
};

EACH_TABLE(TABLE_ROW_TYPE)
