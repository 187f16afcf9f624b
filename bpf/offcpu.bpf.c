/*
 * Samples the threads that are off the CPU, whenever the loader asks. Copying at these visits,
 * and not at context switches, bounds the cost and also finds threads that never wake.
 */
#include "account.h"
#include "stack.h"

/* Only the loader's capture thread runs the program, so one draft is enough. */
static struct draft draft;

/* The whole rounds of time in its present state that no sample has stood for yet. */
static __always_inline __u64 rounds_owed(const struct thread *thread, struct task_struct *task,
					 bool blocked, __u64 now_ns)
{
	__u64 part_ns[PART_COUNT];

	measure_stretch(thread, task, now_ns, part_ns);
#pragma unroll
	for (int part = 0; part < PART_COUNT; part++)
		part_ns[part] += thread->settled_ns[part];
	__s64 owed_ns = blocked ? part_ns[PART_BLOCKED] - thread->sampled_ns[1]
				: part_ns[PART_PREEMPTED] + part_ns[PART_THROTTLED] +
					  part_ns[PART_WAKING] - thread->sampled_ns[0];

	return owed_ns > 0 ? (__u64)owed_ns / settings.round_ns : 0;
}

SEC("iter.s/task")
int sample_off_cpu(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? known_thread(task) : NULL;

	if (!thread)
		return 0;
	__u32 switches = *(volatile __u32 *)&thread->switches;
	__u32 state = *(volatile __u32 *)&thread->state;
	bool blocked = state == THREAD_BLOCKED;
	__u64 now_ns = bpf_ktime_get_ns();

	/* Without --wall, all we want to know is what blocks a worker in the midst of its work. */
	if (settings.wall ? state == THREAD_ON_CPU : !(blocked && thread->working))
		return 0;
	__u64 weight = settings.wall ? rounds_owed(thread, task, blocked, now_ns) : 1;

	if (!weight)
		return 0;
	begin_draft(&draft, thread, now_ns);
	draft.record.state = state;
	draft.record.weight = weight;
	if (switches == thread->switches_when_copied) {
		draft.record.flags |= SAMPLE_SAME_STACK;
	} else {
		draft.record.kernel_frames = count_frames(
			bpf_get_task_stack(task, draft.kernel, sizeof(draft.kernel), 0));
		draft_user_part(&draft, task, true);
	}
	/* What cannot be sent now stays owed, and a later sample stands for it. */
	enum sent sent = send_sample(&draft, task, &thread->switches, switches);

	if (sent == SENT_WHOLE)
		thread->switches_when_copied = switches;
	if (sent != SENT_NOTHING && blocked)
		thread->sampled_ns[1] += weight * settings.round_ns;
	else if (sent != SENT_NOTHING)
		thread->sampled_ns[0] += weight * settings.round_ns;
	return 0;
}
