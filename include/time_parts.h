/* How a thread's time is divided. BPF measures it, and the recording and the report keep to it. */
#pragma once

/* The numbers are part of the recording's format. */
enum thread_state {
	THREAD_ON_CPU,
	THREAD_RUNNABLE,
	THREAD_BLOCKED,
};

/*
 * The ways in which a thread's time passes, a row each: the constant without PART_, the name in
 * recordings and outputs, the thread's state meanwhile, and the part under which a straggler's
 * lateness shows it. A recording that is older than a part has none of it.
 */
#define EACH_PART(ROW)                                                                             \
	ROW(RUNNING, "running", THREAD_ON_CPU, RUNNING)                                            \
	/* while another task has the CPU */                                                       \
	ROW(PREEMPTED, "preempted", THREAD_RUNNABLE, PREEMPTED)                                    \
	ROW(THROTTLED, "throttled", THREAD_RUNNABLE, THROTTLED)                                    \
	ROW(BLOCKED, "blocked", THREAD_BLOCKED, BLOCKED)                                           \
	ROW(INTERRUPTS, "interrupts", THREAD_ON_CPU, INTERRUPTS)                                   \
	ROW(STEAL, "steal", THREAD_ON_CPU, STEAL)                                                  \
	/* while an idle CPU wakes up */                                                           \
	ROW(WAKING, "waking", THREAD_RUNNABLE, BLOCKED)

#define PART_CONSTANT(id, ...) PART_##id,

enum part {
	EACH_PART(PART_CONSTANT) PART_COUNT
};
