/*
 * A row for each cause: its name in enum cause, and its struct cause_row. cause.h and cause.c each
 * define CAUSE_ROW() and include this.
 */

/* clang-format off */
CAUSE_ROW(MORE_WORK,
	.name = "more-work",
	.phrase = "does more work",
	.shareable = true,
	.rule = "barrier-wait",
	.action = "Share out its work, for example with a dynamic schedule.")
CAUSE_ROW(SLOW_CORE,
	.name = "slow-core",
	.phrase = "runs on a slow core",
	.of_core = true,
	.rule = "slow-core",
	.action = "Compare its clock, its sibling and its NUMA node in `lscpu -e`, "
		  "or keep the workers off it.")
CAUSE_ROW(MORE_WORK_OR_SLOW_CORE,
	.name = "more-work-or-slow-core",
	.phrase = "runs longer",
	.parts = 1 << PART_RUNNING,
	.shareable = true,
	.rule = "barrier-wait",
	.action = "Share out its work, for example with a dynamic schedule.")
CAUSE_ROW(PREEMPTED,
	.name = "preempted",
	.phrase = "is preempted",
	.parts = 1 << PART_PREEMPTED,
	.action = "Keep the job's workers off that CPU.")
CAUSE_ROW(THROTTLED,
	.name = "throttled",
	.phrase = "is throttled by its cgroup's CPU quota",
	.parts = 1 << PART_THROTTLED,
	.rule = "cpu-quota",
	.action = "Raise the quota, or start no more workers than it has CPUs for.")
CAUSE_ROW(BLOCKED,
	.name = "blocked",
	.phrase = "is blocked",
	.parts = 1 << PART_BLOCKED | 1 << PART_WAKING,
	.rule = "barrier-wait",
	.action = "Move the wait to a thread that is no worker.")
CAUSE_ROW(INTERRUPTS,
	.name = "interrupts",
	.phrase = "is interrupted",
	.parts = 1 << PART_INTERRUPTS,
	.of_core = true,
	.rule = "interrupt-on-core",
	.action = "Find its source with `watch -d cat /proc/interrupts /proc/softirqs` "
		  "and move that, or keep the workers off this CPU.")
CAUSE_ROW(STEAL,
	.name = "steal",
	.phrase = "loses its CPU to the hypervisor (steal)",
	.parts = 1 << PART_STEAL,
	.of_core = true,
	.rule = "slow-core",
	.action = "Ask for dedicated cores, or move the virtual machine.")
CAUSE_ROW(CONTENTION,
	.name = "contention",
	.phrase = "waits for a lock",
	.rule = "lock",
	.action = "Do less under the lock, or split it into several.")
CAUSE_ROW(GC,
	.name = "gc",
	.phrase = "pauses for its garbage collector",
	.rule = "gc",
	.action = "Allocate less there, or have the collector run less often.")
CAUSE_ROW(GIL,
	.name = "gil",
	.phrase = "waits for Python's global lock",
	.rule = "gil",
	.action = "Use processes or a free-threaded Python, or move the work into native code.")
/* clang-format on */
