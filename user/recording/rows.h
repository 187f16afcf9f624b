/* The rows of a recording, as the writer takes them and the reader gives them back. */
#pragma once

#include "base/base.h"
#include "records.h"

#define RECORDING_APPLICATION_ID 0x63707266 /* "cprf" */
#define RECORDING_FORMAT_VERSION 1

#define NO_STEP (-1)

/* With fewer steps than this between barriers, windows of time say more about a run. */
#define MIN_BARRIER_STEPS 3

/* How a run's target begins, unless it is a command. */
#define TARGET_TEXT_ALL "all processes"
#define TARGET_TEXT_PIDS "PID"
#define TARGET_TEXT_CGROUP "cgroup "

struct run {
	const char *id; /* random: no two recordings share it */
	const char *host;
	const char *kernel;
	const char *target;
	const char *cpu_order;
	const char *step_option;
	const char *job; /* the launcher's id for the job that we are a part of, or "" */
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
};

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
	bool dealt;
	bool whole;
	bool waiting;
	int64_t fragment; /* the id of its row, or 0; set by writer_fragment() */
};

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
	bool named;	  /* by markers or --step, rather than found at a barrier */
};

struct step_row {
	int64_t id;
	int64_t number;
	uint32_t site;
	int64_t start_ns;
	int64_t end_ns;
	int64_t serial_ns; /* at its start, before the team was set to work */
};

/* One thread's time in one step or window. */
struct share_row {
	uint32_t thread;
	uint32_t cpu;
	int64_t arrive_ns;
	int64_t wait_ns;	     /* for the others, whether it spun or slept */
	int64_t part_ns[PART_COUNT]; /* the rest of its time */
	uint32_t holder;	     /* the culprit who had its CPU, or 0 */
	uint32_t interrupt;	     /* likewise */
};

static inline int64_t sum_of_parts(const int64_t *part_ns)
{
	int64_t sum_ns = 0;

	for (int part = 0; part < PART_COUNT; part++)
		sum_ns += part_ns[part];
	return sum_ns;
}

static inline int64_t runnable_of(const int64_t *part_ns)
{
	return part_ns[PART_PREEMPTED] + part_ns[PART_THROTTLED] + part_ns[PART_WAKING];
}

static inline int64_t on_cpu_of(const int64_t *part_ns)
{
	return part_ns[PART_RUNNING] + part_ns[PART_INTERRUPTS] + part_ns[PART_STEAL];
}

/* One thread's waits for a pipe or a socket, since its last such row. */
struct input_row {
	int64_t time_ns;
	uint32_t thread;
	int64_t blocked_ns;
	int64_t waits;
	int64_t bytes;
	uint32_t feeder; /* a culprit, or 0 */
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
};

/* One call of cprof_gauge(). */
struct reading_row {
	const char *name;
	const char *label;
	int64_t time_ns;
	uint32_t thread;
	int64_t value;
	int64_t step; /* if its thread marks steps; else NO_STEP, and it is labelled like a sample
		       */
};

/* What is counted over time. The names, in schema.c, are part of the format. */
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

	/* These two are levels, not amounts to be summed. */
	COUNTER_RING_PEAK_BYTES,
	COUNTER_RING_SIZE_BYTES,
	COUNTER_COUNT,
};

extern const char *const counter_names[COUNTER_COUNT];
