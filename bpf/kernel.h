/* What the scheduler knows about a task, wherever this kernel and its configuration keep it. */
#pragma once

#include "maps.h"

static __always_inline bool task_is_on_cpu(struct task_struct *task)
{
	return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu); /* its width varies */
}

/* Time that the hypervisor has kept from the task's CPU, as of the last tick or switch. */
static __always_inline __u64 cpu_steal_ns(struct task_struct *task)
{
	if (!bpf_core_field_exists(task->se.cfs_rq))
		return 0;
	struct rq *rq = task->se.cfs_rq->rq;

	if (bpf_core_field_exists(rq->prev_steal_time_rq))
		return rq->prev_steal_time_rq;
	return bpf_core_field_exists(rq->prev_steal_time) ? rq->prev_steal_time : 0;
}

static __always_inline bool has_cpu_quotas(struct task_struct *task)
{
	return bpf_core_field_exists(struct cfs_rq, throttle_count);
}

/* Newer kernels throttle each task on its way to user space; older ones a whole run queue. */
static __always_inline bool task_is_throttled(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled))
		return task->throttled;
	return has_cpu_quotas(task) && task->se.cfs_rq->throttle_count > 0;
}

/* Changes when an older kernel throttles the queue, with the task waiting in it. */
static __always_inline __u64 throttle_stamp(struct task_struct *task)
{
	if (bpf_core_field_exists(task->throttled) ||
	    !bpf_core_field_exists(struct cfs_rq, throttled_clock_pelt))
		return 0;
	return task->se.cfs_rq->throttled_clock_pelt;
}

/* Between two stints, changes if the task has waited in one CPU's queue and moved to another's. */
static __always_inline __u64 queued_stamp(struct task_struct *task)
{
	return bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
}
