/*
 * Samples the threads that are off the CPU, whenever the loader asks. Copying at these visits,
 * and not at context switches, bounds the cost and also finds threads that never wake.
 */
#include "account.h"
#include "stack.h"

/* Only one of the loader's threads runs the program, so one draft is enough. */
static struct draft draft;

/* A thread whose waits are too brief to be caught has them charged to the last one that was. */
#define MAX_ROUNDS_OWED 5

static __always_inline __u64 rounds_owed_now(const struct thread *thread, struct task_struct *task,
					     enum thread_state state, __u64 now_ns)
{
	__u64 stretch_ns[PART_COUNT];

	measure_stretch(thread, task, now_ns, stretch_ns);
	return rounds_owed(thread, stretch_ns, state);
}

/* The samples of a sleep that has lasted this long grow rarer, by this many to its length. */
#define LONG_SLEEP_NS 1000000000
#define SAMPLES_PER_LONG_SLEEP 16

/* Visits pause while nothing sleeps, so the time since the last may say little. */
#define MAX_VISIT_GAP_NS 250000000

/*
 * Without --wall, a sample stands for the time since the last look at its thread. One that has not
 * run since we began is idle, and gets none.
 */
static __always_inline __u64 rounds_asleep(const struct thread *thread, __u64 now_ns)
{
	__u64 asleep_ns = now_ns - thread->since_ns;
	bool is_known = thread->sleep_sampled_ns > thread->since_ns;
	__u64 span_ns = now_ns - (is_known ? thread->sleep_sampled_ns : thread->visited_ns);

	if (!thread->settled_ns[PART_RUNNING] ||
	    (asleep_ns > LONG_SLEEP_NS && span_ns * SAMPLES_PER_LONG_SLEEP < asleep_ns && is_known))
		return 0;
	span_ns = LESSER(span_ns, asleep_ns + MAX_VISIT_GAP_NS);
	return now_ns / settings.round_ns - (now_ns - span_ns) / settings.round_ns;
}

/* Tells the loader what the visits cost, and whether they still find anything new. */
static __always_inline void count_sleep_sample(struct thread *thread, __u64 now_ns)
{
	thread->sleep_sampled_ns = now_ns;
	controls.sleep_samples++;
	if (thread->since_ns > controls.latest_sleep_ns)
		controls.latest_sleep_ns = thread->since_ns;
}

/* The process of `-- COMMAND`, while it waits for us to let it run the command. */
static __always_inline bool is_loaders_fork(struct task_struct *task)
{
	return task->group_leader->flags & PF_FORKNOEXEC &&
	       task->real_parent->tgid == bpf_get_current_pid_tgid() >> 32;
}

/* After an exec or a change of name, the stack that was copied before stands for nothing more. */
static __always_inline void forget_other_program(struct off_cpu_samples *past,
						 struct task_struct *task)
{
	__u64 program = fingerprint(task) + BPF_CORE_READ(task, mm, start_stack);

	if (past->program != program)
		past->switches = 0;
	past->program = program;
}

static __noinline void sample_state(struct thread *thread, struct task_struct *task,
				    enum thread_state state)
{
	struct off_cpu_samples *past = &thread->off_cpu[state == THREAD_BLOCKED];
	__u32 switches = *(volatile __u32 *)&thread->switches;
	bool caught = *(volatile __u32 *)&thread->state == state;
	__u64 now_ns = bpf_ktime_get_ns();
	__u64 weight = settings.wall ? rounds_owed_now(thread, task, state, now_ns)
		       : caught	     ? rounds_asleep(thread, now_ns)
				     : 0;

	thread->visited_ns = now_ns;
	if (weight < (caught ? 1 : MAX_ROUNDS_OWED))
		return;
	if (is_loaders_fork(task)) {
		past->sampled_ns += weight * settings.round_ns;
		return;
	}
	forget_other_program(past, task);
	if (!caught && !past->switches)
		return;
	identify(thread, task);
	begin_draft(&draft, thread, now_ns);
	draft.record.state = state;
	draft.record.weight = weight;
	if (!caught || switches == past->switches) {
		draft.record.flags |= SAMPLE_SAME_STACK;
	} else {
		draft.record.kernel_frames = count_frames(
			bpf_get_task_stack(task, draft.kernel, sizeof(draft.kernel), 0));
		draft_user_part(&draft, task, true);
	}
	/* What cannot be sent now stays owed, and a later sample stands for it. */
	enum sent sent = send_sample(&draft, task, &thread->switches, switches);
	struct cpu_state *cpu = this_cpu();

	if (sent == SENT_BARE && cpu)
		__sync_fetch_and_add(&cpu->bare_samples, 1);
	if (sent != SENT_NOTHING && caught)
		become_token(thread, &draft.record);
	if (sent != SENT_NOTHING && !settings.wall)
		count_sleep_sample(thread, now_ns);
	if (sent == SENT_WHOLE && caught)
		past->switches = switches;
	if (sent != SENT_NOTHING)
		past->sampled_ns += weight * settings.round_ns;
}

/* Ends the loader's read with EAGAIN. Its next one begins with the same task. */
#define COME_BACK 1

SEC("iter.s/task")
int sample_off_cpu(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? known_thread(task) : NULL;

	if (!thread)
		return 0;
	void *ring = ring_for(true);

	/* Thousands of threads fill the ring faster than it is drained. The loader has been woken.
	 */
	if (ring && bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA) > ring_bytes(true) / 4)
		return COME_BACK;
	if (settings.wall)
		sample_state(thread, task, THREAD_RUNNABLE);
	if (settings.wall || !(task->flags & PF_KTHREAD))
		sample_state(thread, task, THREAD_BLOCKED);
	return 0;
}
