/* The tables and views of a recording. docs/recording.md describes them for users. */
#pragma once

extern const char recording_schema[];

/* Deletes what lies before the run's start, and what only that refers to. */
extern const char recording_pruning[];

/* The columns of a thread's time, in the order of enum part. */
#define PART_COLUMNS                                                                               \
	"running_ns, preempted_ns, throttled_ns, blocked_ns, interrupts_ns, steal_ns, waking_ns"

#define RUN_COLUMNS                                                                                \
	"id, host, kernel, target, cpu_order, step_option, job, frequency_hz, seed, wall, "        \
	"own_pid, cpus, started_unix_ns, start_ns, origin_ns, window_ns, end_ns, finished"
