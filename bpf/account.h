/*
 * A thread's life is a row of stretches, on the CPU and off it. Its totals change only when a
 * stretch is settled, on the thread's own CPU with interrupts off; everyone else just reads them.
 * A thread's times go out when a stretch ends in a new window, so never at each context switch.
 */
#pragma once

#include "awake.h"
#include "kernel.h"
#include "path.h"

/* Splits the thread's present stretch, up to `now_ns`, into parts. */
static __always_inline void measure_stretch(const struct thread *thread, struct task_struct *task,
					    __u64 now_ns, __u64 *part_ns)
{
	__u64 since_ns = thread->since_ns;
	__u64 left_ns = now_ns > since_ns ? now_ns - since_ns : 0;

	__builtin_memset(part_ns, 0, PART_COUNT * sizeof(__u64));
	if (thread->state == THREAD_ON_CPU) {
		__u64 steal_ns = cpu_steal_ns(task) - thread->steal_at_start_ns;

		part_ns[PART_INTERRUPTS] = LESSER(thread->interrupted_ns, left_ns);
		left_ns -= part_ns[PART_INTERRUPTS];
		part_ns[PART_STEAL] = LESSER(steal_ns, left_ns);
		part_ns[PART_RUNNING] = left_ns - part_ns[PART_STEAL];
		return;
	}
	part_ns[PART_BLOCKED] = thread->state == THREAD_BLOCKED
					? left_ns
					: LESSER(thread->woken_ns - since_ns, left_ns);
	left_ns -= part_ns[PART_BLOCKED];
	part_ns[PART_THROTTLED] = thread->throttled ? left_ns : 0;
	part_ns[PART_PREEMPTED] = left_ns - part_ns[PART_THROTTLED];
}

/* The whole rounds of time in that state that no sample has stood for yet. */
static __always_inline __u64 rounds_owed(const struct thread *thread, const __u64 *stretch_ns,
					 enum thread_state state)
{
	const __u64 *settled_ns = thread->settled_ns;
	__u64 sampled_ns = thread->off_cpu[state == THREAD_BLOCKED].sampled_ns;
	__u64 spent_ns = settled_ns[PART_BLOCKED] + stretch_ns[PART_BLOCKED];

	if (state != THREAD_BLOCKED)
		spent_ns = settled_ns[PART_PREEMPTED] + stretch_ns[PART_PREEMPTED] +
			   settled_ns[PART_THROTTLED] + stretch_ns[PART_THROTTLED] +
			   settled_ns[PART_WAKING] + stretch_ns[PART_WAKING];
	return spent_ns > sampled_ns ? (spent_ns - sampled_ns) / settings.round_ns : 0;
}

/* Only the loss of a thread's last record matters, since each has the totals so far. */
static __noinline void send_times(struct thread *thread, struct task_struct *task, __u64 now_ns,
				  const __u64 *stretch_ns, enum times_reason reason)
{
	void *ring = this_ring();
	struct times_record *times = ring ? bpf_ringbuf_reserve(ring, sizeof(*times), 0) : NULL;

	if (!times) {
		if (reason == TIMES_LAST)
			__sync_fetch_and_add(&controls.lost_ends, 1);
		return;
	}
	identify(thread, task);
	times->header = (struct record_header){ RECORD_TIMES, sizeof(*times), now_ns };
	times->who = thread->who;
	times->reason = reason;
	times->creator = thread->creator;
	times->preempted_by = thread->preempted_by;
	times->input = thread->input;
	times->exit_token =
		reason == TIMES_LAST && (task->flags & (PF_EXITING | PF_SIGNALED)) == PF_EXITING
			? token_of(thread)
			: 0;
	bool owes = settings.wall && reason == TIMES_LAST;

	times->rounds_owed[0] = owes ? rounds_owed(thread, stretch_ns, THREAD_RUNNABLE) : 0;
	times->rounds_owed[1] = owes ? rounds_owed(thread, stretch_ns, THREAD_BLOCKED) : 0;
	times->since_ns = thread->since_ns;
	__builtin_memcpy(times->settled_ns, thread->settled_ns, sizeof(times->settled_ns));
	__builtin_memcpy(times->stretch_ns, stretch_ns, sizeof(times->stretch_ns));
	bpf_ringbuf_submit(times, wakeup_flag(ring, false));
}

static __always_inline __u64 window_end(__u64 now_ns)
{
	return now_ns + settings.window_ns - (now_ns - controls.start_ns) % settings.window_ns;
}

/* Adds the measured stretch to the totals, and begins the next. */
static __always_inline void settle(struct thread *thread, struct task_struct *task,
				   struct cpu_state *cpu, __u64 now_ns, const __u64 *stretch_ns)
{
	thread->who.cpu = bpf_get_smp_processor_id();
	if (now_ns >= thread->window_end_ns) {
		send_times(thread, task, now_ns, stretch_ns, TIMES_WINDOW);
		thread->window_end_ns = window_end(now_ns);
		thread->feeder_vote.lead_ns = 0;
		if (!thread->generation) /* a worker's votes run from mark to mark instead */
			thread->preempted_by_vote.lead_ns = 0;
	}
#pragma unroll
	for (int part = 0; part < PART_COUNT; part++) {
		thread->settled_ns[part] += stretch_ns[part];
		cpu->part_ns[part] += stretch_ns[part];
	}
	thread->since_ns = now_ns;
	thread->interrupted_ns = 0;
	thread->steal_at_start_ns = cpu_steal_ns(task);
}

/* Makes a task one of the target's, unless it is already. */
static __noinline struct thread *enrol(struct task_struct *task, enum thread_state state,
				       const struct thread *creator)
{
	struct thread *thread =
		bpf_task_storage_get(&threads, task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
	__u64 nothing_ns[PART_COUNT] = { 0 };

	if (!thread || thread->who.serial)
		return thread;
	__u64 now_ns = bpf_ktime_get_ns();

	thread->state = state;
	thread->creator = creator ? creator->who.serial : 0;
	thread->switches = 1;
	thread->since_ns = thread->woken_ns = thread->awake_since_ns = now_ns;
	thread->visited_ns = now_ns;
	thread->window_end_ns = window_end(now_ns);
	thread->steal_at_start_ns = cpu_steal_ns(task);
	thread->throttle_stamp = throttle_stamp(task);
	thread->queued_stamp = queued_stamp(task);
	thread->who.pid = visible_pid(task);
	thread->who.serial = __sync_fetch_and_add(&controls.last_serial, 1) + 1;
	count_awake(thread, state != THREAD_BLOCKED);
	send_times(thread, task, now_ns, nothing_ns, TIMES_FIRST);
	return thread;
}

/* The task's state if it is the target's, which it may have become just now. */
static __always_inline struct thread *target_thread(struct task_struct *task,
						    enum thread_state state)
{
	struct thread *thread = known_thread(task);

	if (thread || !matches_target(task))
		return thread;
	return task->flags & PF_EXITING ? NULL : enrol(task, state, NULL);
}
