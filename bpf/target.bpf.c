/* Keeps the set of the target's threads: those there at the start, and those forked since. */
#include "account.h"

#include <bpf/bpf_tracing.h>

#define MAX_ANCESTORS 64

/* The PIDs that the user named. The loader empties it after the first visit, lest one be reused. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u32);
	__type(value, __u32);
} named_pids SEC(".maps");

/* Learnt at the first visit. A namespace's ids have the same place in every struct pid. */
__u32 own_pid_level;
__u64 own_pid_namespace;

static __always_inline struct upid id_at_own_level(struct pid *pid)
{
	struct upid id;

	bpf_probe_read_kernel(&id, sizeof(id),
			      (void *)pid + bpf_core_field_offset(struct pid, numbers) +
				      own_pid_level * sizeof(id));
	return id;
}

__noinline __u32 visible_id(__u64 address)
{
	struct pid *pid = (void *)address;

	if (own_pid_level && BPF_CORE_READ(pid, level) < own_pid_level)
		return 0;
	struct upid id = id_at_own_level(pid);

	return id.ns == own_pid_namespace ? id.nr : 0;
}

__noinline int is_in_target_cgroup(__u64 address)
{
	struct css_set *set = (void *)address;
	struct cgroup *cgroup = BPF_CORE_READ(set, dfl_cgrp);

	if (settings.cgroup_controller >= 0) {
		void **states = (void *)set + bpf_core_field_offset(struct css_set, subsys);
		struct cgroup_subsys_state *state;

		bpf_probe_read_kernel(&state, sizeof(void *), states + settings.cgroup_controller);
		cgroup = BPF_CORE_READ(state, cgroup);
	}
	for (int depth = 0; cgroup && depth < MAX_CGROUP_DEPTH; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == settings.cgroup_id)
			return true;
		cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
	}
	return false;
}

static __always_inline bool descends_from_named(struct task_struct *task)
{
	int generations = settings.follow_children ? MAX_ANCESTORS : 1;

	for (int i = 0; i < generations; i++) {
		__u32 pid = visible_pid(task);

		if (!pid)
			break;
		if (bpf_map_lookup_elem(&named_pids, &pid))
			return true;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

/* Run by the loader itself, before any other program is attached. */
SEC("raw_tp")
int learn_pid_level(void *context)
{
	struct task_struct *loader = (void *)bpf_get_current_task();

	own_pid_level = BPF_CORE_READ(loader, thread_pid, level);
	own_pid_namespace = id_at_own_level(BPF_CORE_READ(loader, thread_pid)).ns;
	return 0;
}

/* Enrols the tasks that belong, and sends the times of those in one stretch all along. */
SEC("iter/task")
int visit_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	__u64 stretch_ns[PART_COUNT];

	if (!task || task->flags & PF_EXITING)
		return 0;
	struct thread *thread = known_thread(task);

	if (thread) {
		__u64 now_ns = bpf_ktime_get_ns();

		measure_stretch(thread, task, now_ns, stretch_ns);
		send_times(thread, task, now_ns, stretch_ns, TIMES_WINDOW);
	} else if (settings.target == TARGET_PIDS ? descends_from_named(task)
						  : matches_target(task)) {
		enum thread_state off_cpu =
			task->__state == TASK_RUNNING ? THREAD_RUNNABLE : THREAD_BLOCKED;

		enrol(task, task_is_on_cpu(task) ? THREAD_ON_CPU : off_cpu, NULL);
	}
	return 0;
}

/* Unlike the scheduler's tracepoint, this one also sees the workers that io_uring starts. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_fork, struct task_struct *child)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	struct thread *creator = known_thread(parent);
	bool inherits = settings.target == TARGET_PIDS && creator &&
			(settings.follow_children || child->tgid == parent->tgid);
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !(inherits || matches_target(child)))
		return 0;
	struct thread *thread = enrol(child, THREAD_RUNNABLE, creator);

	if (!thread)
		cpu->lost_threads++;
	else if (creator)
		take_token(thread, token_of(creator));
	return 0;
}
