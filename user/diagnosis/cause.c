#include "diagnosis/cause.h"

#define SHARE_OUT "Share out its work, for example with a dynamic schedule."

const struct cause_row causes[CAUSE_COUNT] = {
	[CAUSE_MORE_WORK] = {
		.name = "more-work",
		.phrase = "does more work",
		.shareable = true,
		.rule = "barrier-wait",
		.action = SHARE_OUT,
	},
	[CAUSE_SLOW_CORE] = {
		.name = "slow-core",
		.phrase = "runs on a slow core",
		.of_core = true,
		.rule = "slow-core",
		.action = "Compare its clock, its sibling and its NUMA node in `lscpu -e`, "
			  "or keep the workers off it.",
	},
	[CAUSE_MORE_WORK_OR_SLOW_CORE] = {
		.name = "more-work-or-slow-core",
		.phrase = "runs longer",
		.shareable = true,
		.rule = "barrier-wait",
		.action = SHARE_OUT,
	},
	[CAUSE_PREEMPTED] = {
		.name = "preempted",
		.phrase = "is preempted",
		.action = "Keep the job's workers off that CPU.",
	},
	[CAUSE_THROTTLED] = {
		.name = "throttled",
		.phrase = "is throttled by its cgroup's CPU quota",
		.rule = "cpu-quota",
		.action = "Raise the quota, or start no more workers than it has CPUs for.",
	},
	[CAUSE_BLOCKED] = {
		.name = "blocked",
		.phrase = "is blocked",
		.rule = "barrier-wait",
		.action = "Move the wait to a thread that is no worker.",
	},
	[CAUSE_INTERRUPTS] = {
		.name = "interrupts",
		.phrase = "is interrupted",
		.of_core = true,
		.rule = "interrupt-on-core",
		.action = "Find its source with `watch -d cat /proc/interrupts /proc/softirqs` "
			  "and move that, or keep the workers off this CPU.",
	},
	[CAUSE_STEAL] = {
		.name = "steal",
		.phrase = "loses its CPU to the hypervisor (steal)",
		.of_core = true,
		.rule = "slow-core",
		.action = "Ask for dedicated cores, or move the virtual machine.",
	},
};

enum cause cause_of_part(enum part part)
{
	static const enum cause of_parts[PART_COUNT] = {
		[PART_RUNNING] = CAUSE_MORE_WORK_OR_SLOW_CORE,
		[PART_PREEMPTED] = CAUSE_PREEMPTED,
		[PART_THROTTLED] = CAUSE_THROTTLED,
		[PART_BLOCKED] = CAUSE_BLOCKED,
		[PART_INTERRUPTS] = CAUSE_INTERRUPTS,
		[PART_STEAL] = CAUSE_STEAL,
		[PART_WAKING] = CAUSE_BLOCKED,
	};

	return of_parts[part];
}

static bool leaves_open(enum cause cause, enum cause other)
{
	return cause == CAUSE_MORE_WORK_OR_SLOW_CORE &&
	       (other == CAUSE_MORE_WORK || other == CAUSE_SLOW_CORE);
}

bool causes_agree(enum cause a, enum cause b)
{
	return a == b || leaves_open(a, b) || leaves_open(b, a);
}
