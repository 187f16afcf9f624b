/* Which tasks are the target's, and their ids as the loader sees them. */
#pragma once

#include "maps.h"

#define MAX_CGROUP_DEPTH 32

/*
 * A task's id in the loader's PID namespace, or 0. `pid` is the address of its struct pid.
 * These two are global functions, so that the verifier walks them once a program.
 */
__u32 visible_id(__u64 pid);
int is_in_target_cgroup(__u64 css_set);

static __always_inline __u32 visible_tid(struct task_struct *task)
{
	return visible_id((__u64)BPF_CORE_READ(task, thread_pid));
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
	return visible_id((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
}

/* The test in the middle spares all other tasks the cost of a helper call. */
static __always_inline struct thread *known_thread(struct task_struct *task)
{
	return task->bpf_storage ? bpf_task_storage_get(&threads, task, 0, 0) : NULL;
}

/* For the targets that a rule defines. Those named by PID are handed down at each fork. */
static __always_inline bool matches_target(struct task_struct *task)
{
	if (settings.target == TARGET_PIDS || !task->pid)
		return false;
	if (settings.target == TARGET_ALL && task->flags & PF_KTHREAD)
		return true;
	if (settings.target == TARGET_CGROUP &&
	    !is_in_target_cgroup((__u64)BPF_CORE_READ(task, cgroups)))
		return false;
	return visible_tid(task) != 0;
}

static __always_inline bool has_left_target(struct task_struct *task)
{
	return settings.target == TARGET_CGROUP && !(task->flags & PF_EXITING) &&
	       !matches_target(task);
}

/* Brings `thread->who` up to date: a thread may rename itself, and exec may change its id. */
static __always_inline void identify(struct thread *thread, struct task_struct *task)
{
	__u32 tid = visible_tid(task);

	if (tid) /* an exiting task has lost its ids */
		thread->who.tid = tid;
	bpf_probe_read_kernel_str(thread->who.name, NAME_BYTES, task->comm);
}

/* Tells tasks apart, and a task from what it was before an exec, without calling a helper. */
static __always_inline __u64 fingerprint(struct task_struct *task)
{
	const __u64 *name = (const __u64 *)task->comm;

	return name[0] + name[1] + task->pid;
}
