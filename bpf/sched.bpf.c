/* Accounts for the target's time at each wake-up and context switch. */
#include "account.h"
#include "input.h"

#include <bpf/bpf_tracing.h>

/* Long enough that noting such a stint costs nothing beside it. */
#define LONG_STINT_NS 200000

/* Most waits of a thread that switches often are too short to outvote anyone. */
#define NEGLIGIBLE_WAITS_PER_LEAD 8

static __noinline void describe(struct other_task *other, struct task_struct *task)
{
	other->pid = visible_pid(task);
	other->tid = visible_tid(task);
	bpf_probe_read_kernel_str(other->name, NAME_BYTES, task->comm);
}

/* Describing takes a dozen helper calls, and those who switch often meet the same few tasks. */
static __always_inline void remember(struct known_task *known, struct task_struct *task)
{
	if (known->fingerprint == fingerprint(task))
		return;
	known->fingerprint = fingerprint(task);
	describe(&known->task, task);
}

static __always_inline void vote_preempted_by(struct thread *thread, const struct known_task *known,
					      __u64 held_ns)
{
	if (cast_vote(&thread->preempted_by_vote, known->fingerprint, held_ns))
		thread->preempted_by = known->task;
}

static __always_inline __u64 stint_ns(struct task_struct *task)
{
	return task->pid ? task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime : 0;
}

/* A long stint is often followed by some kernel thread's moment of work, so each CPU remembers it.
 */
static __always_inline void note_long_runner(struct task_struct *task)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return;
	remember(&cpu->long_runner, task);
	cpu->long_runner_left_ns = bpf_ktime_get_ns();
}

static __always_inline void attribute_preemption(struct thread *thread, struct task_struct *last,
						 const struct cpu_state *cpu, __u64 waited_ns)
{
	if (waited_ns * NEGLIGIBLE_WAITS_PER_LEAD < thread->preempted_by_vote.lead_ns)
		return;
	if (thread->displaced && thread->who.cpu != bpf_get_smp_processor_id()) {
		vote_preempted_by(thread, &thread->last_met,
				  waited_ns); /* it waited on the CPU that it came from */
	} else if (cpu->long_runner_left_ns > thread->woken_ns) {
		vote_preempted_by(thread, &cpu->long_runner, waited_ns);
	} else if (last->pid) {
		remember(&thread->last_met, last);
		vote_preempted_by(thread, &thread->last_met, waited_ns);
	}
}

static __always_inline void switch_out(struct thread *thread, struct task_struct *task,
				       struct cpu_state *cpu, __u64 now_ns, bool runnable)
{
	__u64 stretch_ns[PART_COUNT];

	measure_stretch(thread, task, now_ns, stretch_ns);
	if (task->__state & TASK_DEAD || has_left_target(task)) {
		send_times(thread, task, now_ns, stretch_ns, TIMES_LAST);
		thread->window_end_ns = ~0ULL;
		settle(thread, task, cpu, now_ns, stretch_ns);
		count_awake(thread, false);
		bpf_task_storage_delete(&threads, task);
		return;
	}
	settle(thread, task, cpu, now_ns, stretch_ns);
	count_awake(thread, runnable);
	thread->state = runnable ? THREAD_RUNNABLE : THREAD_BLOCKED;
	thread->woken_ns = now_ns;
	thread->queued_stamp = queued_stamp(task);
	thread->throttled = runnable && task_is_throttled(task);
	thread->throttle_stamp = throttle_stamp(task);
}

/*
 * An idle CPU of a virtual machine wakes only once the hypervisor runs it again, and that wait is
 * steal. The count is of one CPU, so it says nothing if the thread has moved to another.
 */
static __always_inline void count_as_waking(const struct thread *thread, struct task_struct *task,
					    __u64 *stretch_ns)
{
	__u64 waking_ns = stretch_ns[PART_PREEMPTED];
	__u64 steal_ns = thread->who.cpu == bpf_get_smp_processor_id()
				 ? cpu_steal_ns(task) - thread->steal_at_start_ns
				 : 0;

	stretch_ns[PART_PREEMPTED] = 0;
	stretch_ns[PART_STEAL] = LESSER(steal_ns, waking_ns);
	stretch_ns[PART_WAKING] = waking_ns - stretch_ns[PART_STEAL];
}

static __always_inline void switch_in(struct thread *thread, struct task_struct *task,
				      struct task_struct *last, struct cpu_state *cpu, __u64 now_ns)
{
	__u64 stretch_ns[PART_COUNT];

	if (thread->who.cpu == bpf_get_smp_processor_id() &&
	    thread->throttle_stamp != throttle_stamp(task))
		thread->throttled = true;
	if (thread->state == THREAD_BLOCKED && thread->woken_early) {
		thread->state = THREAD_RUNNABLE;
		thread->woken_ns = thread->since_ns + 1;
	}
	thread->woken_early = false;
	measure_stretch(thread, task, now_ns, stretch_ns);
	if (!last->pid && stretch_ns[PART_BLOCKED] && thread->queued_stamp == queued_stamp(task))
		count_as_waking(thread, task, stretch_ns);
	if (stretch_ns[PART_PREEMPTED])
		attribute_preemption(thread, last, cpu, stretch_ns[PART_PREEMPTED]);
	if (thread->working)
		cpu->workers_blocked_ns += stretch_ns[PART_BLOCKED];
	settle(thread, task, cpu, now_ns, stretch_ns);
	thread->state = THREAD_ON_CPU;
	count_awake(thread, true);
	thread->switches++;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct thread *leaving = target_thread(prev, THREAD_ON_CPU);
	struct thread *coming = target_thread(next, THREAD_RUNNABLE);

	if (stint_ns(prev) >= LONG_STINT_NS)
		note_long_runner(prev);
	if (!leaving) {
		barrier_var(coming); /* else clang ORs two pointers, which 6.12 refuses */
		if (!coming)
			return 0;
	}
	struct cpu_state *cpu = this_cpu();
	__u64 now_ns = bpf_ktime_get_ns();
	bool runnable = preempt || prev_state == TASK_RUNNING;

	if (!cpu)
		return 0;
	cpu->interrupt_depth = 0; /* mends a missed exit */
	if (leaving) {
		switch_out(leaving, prev, cpu, now_ns, runnable);
		leaving->displaced = runnable && next->pid;
		if (leaving->displaced)
			remember(&leaving->last_met, next);
	}
	if (coming)
		switch_in(coming, next, prev, cpu, now_ns);
	return 0;
}

/* Looking at a wait costs as much as a brief one takes, so one look stands for many of those. */
#define BRIEF_WAIT_NS 200000
#define BRIEF_WAITING_PER_LOOK_NS 2000000U

static __always_inline void note_input(struct thread *thread, struct task_struct *task,
				       struct task_struct *waker)
{
	__u64 waited_ns = thread->woken_ns - thread->since_ns;
	__u32 weight =
		waited_ns < BRIEF_WAIT_NS ? BRIEF_WAITING_PER_LOOK_NS / (__u32)(waited_ns | 1) : 1;
	struct input_wait wait;

	/* The clock's last digits, stirred, are as good as a random number, and cost no call. */
	if (!task->mm || (thread->woken_ns * GOLDEN_RATIO >> 32) * weight >> 32)
		return;
	if (!waited_for_input(task, waker, &wait))
		return;
	thread->input.blocked_ns += weight * waited_ns;
	thread->input.waits += weight;
	thread->input.bytes += weight * wait.bytes;
	struct task_struct *feeder = wait.fed_by_waker ? waker : NULL;

	if (!cast_vote(&thread->feeder_vote, feeder ? feeder->tgid : 0, weight * waited_ns))
		return;
	thread->input.feeder = (struct other_task){ 0 };
	thread->input.fed_by_parent = feeder && task->real_parent->tgid == feeder->tgid;
	if (feeder)
		describe(&thread->input.feeder, feeder->group_leader);
}

/* NULL if it is an interrupt that wakes the thread. */
static __always_inline struct task_struct *current_waker(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct cpu_state *cpu = this_cpu();

	return cpu && acts_itself(cpu, task) ? task : NULL;
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread *thread = known_thread(task);

	if (!thread)
		return 0;
	thread->woken_early = thread->state == THREAD_ON_CPU;
	if (thread->state != THREAD_BLOCKED)
		return 0;
	thread->woken_ns = bpf_ktime_get_ns();
	thread->steal_at_start_ns = cpu_steal_ns(task);
	thread->throttled = task_is_throttled(task);
	thread->throttle_stamp = throttle_stamp(task);
	thread->state = THREAD_RUNNABLE;
	count_awake(thread, true);
	struct task_struct *waker = current_waker();

	hand_over(thread, waker);
	note_input(thread, task, waker);
	return 0;
}
