#include "diagnosis/cause.h"

const char *const cause_names[CAUSE_COUNT] = {
	[CAUSE_MORE_WORK] = "more-work",
	[CAUSE_SLOW_CORE] = "slow-core",
	[CAUSE_MORE_WORK_OR_SLOW_CORE] = "more-work-or-slow-core",
	[CAUSE_PREEMPTED] = "preempted",
	[CAUSE_THROTTLED] = "throttled",
	[CAUSE_BLOCKED] = "blocked",
	[CAUSE_INTERRUPTS] = "interrupts",
	[CAUSE_STEAL] = "steal",
};

const char *const cause_phrases[CAUSE_COUNT] = {
	[CAUSE_MORE_WORK] = "does more work",
	[CAUSE_SLOW_CORE] = "runs on a slow core",
	[CAUSE_MORE_WORK_OR_SLOW_CORE] = "runs longer",
	[CAUSE_PREEMPTED] = "is preempted",
	[CAUSE_THROTTLED] = "is throttled by its cgroup's CPU quota",
	[CAUSE_BLOCKED] = "is blocked",
	[CAUSE_INTERRUPTS] = "is interrupted",
	[CAUSE_STEAL] = "loses its CPU to the hypervisor (steal)",
};

enum cause cause_of_part(enum part part)
{
	static const enum cause causes[PART_COUNT] = {
		[PART_RUNNING] = CAUSE_MORE_WORK_OR_SLOW_CORE,
		[PART_PREEMPTED] = CAUSE_PREEMPTED,
		[PART_THROTTLED] = CAUSE_THROTTLED,
		[PART_BLOCKED] = CAUSE_BLOCKED,
		[PART_INTERRUPTS] = CAUSE_INTERRUPTS,
		[PART_STEAL] = CAUSE_STEAL,
		[PART_WAKING] = CAUSE_BLOCKED,
	};

	return causes[part];
}

bool cause_is_of_core(enum cause cause)
{
	return cause == CAUSE_SLOW_CORE || cause == CAUSE_INTERRUPTS || cause == CAUSE_STEAL;
}
