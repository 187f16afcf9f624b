/*
 * The critical path, with no record for a switch. Each thread carries a token: the time of the last
 * sample on the path that leads to it. A sample notes the token as its predecessor, and becomes the
 * token. A thread that has waited for another takes over that one's token.
 */
#pragma once

#include "target.h"

/*
 * A wait this short, after so many times as much work, is a brush with a lock or a queue. Handing
 * over there would give all of a slow thread's past to a fast one, to gain next to nothing.
 */
#define NEGLIGIBLE_WAIT_NS 200000
#define WORK_PER_NEGLIGIBLE_WAIT 100

#define SOFT_NET_RX 3

static __always_inline __u64 token_of(const struct thread *thread)
{
	return *(const volatile __u64 *)&thread->token;
}

/* A thread that has never been near a sample has nothing to say about the past. */
static __always_inline void take_token(struct thread *thread, __u64 token)
{
	if (token)
		thread->token = token;
}

/*
 * Whether the running task is the cause of a wake-up, rather than a bystander of an interrupt.
 * Packets over the loopback are received in a soft interrupt, but one that their sender raised.
 */
static __always_inline bool acts_itself(const struct cpu_state *cpu, struct task_struct *task)
{
	return !cpu->interrupt_depth ||
	       (cpu->interrupt_depth == 1 && cpu->interrupt == INTERRUPT_SOFT + SOFT_NET_RX &&
		cpu->packet_sender == task->pid);
}

/* As a blocked thread is woken. `waker` is NULL for an interrupt. */
static __always_inline void hand_over(struct thread *thread, struct task_struct *waker)
{
	__u64 waited_ns = thread->woken_ns - thread->since_ns;
	__u64 worked_ns = thread->since_ns - thread->awake_since_ns;

	thread->awake_since_ns = thread->woken_ns;
	if (!waker ||
	    (waited_ns < NEGLIGIBLE_WAIT_NS && waited_ns * WORK_PER_NEGLIGIBLE_WAIT < worked_ns))
		return;
	const struct thread *giver = known_thread(waker);

	if (giver)
		take_token(thread, token_of(giver));
}
