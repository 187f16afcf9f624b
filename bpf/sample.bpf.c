/* Takes a sample when one of a CPU's timers fires. user/sources/bpf/dealer.c explains the timers.
 */
#include "account.h"
#include "script_place.h"
#include "stack.h"
#include "work_counts.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct timer_slot);
} timers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct draft);
} drafts SEC(".maps");

/* A coasting timer fires more often than once a cycle. Keeping this share sets the rate right. */
static __always_inline bool keeps_coasting(const struct timer_slot *slot, __u64 now_ns)
{
	__u64 draw_ns = (settings.cycle_ns >> 8) * (bpf_get_prandom_u32() >> 12) >> 12;

	return now_ns >= slot->coast_from_ns && draw_ns < slot->period_ns;
}

/* From arrivals alone, nobody could tell which of them belong to one meeting. */
static __always_inline void watch_unseen_return(struct thread *thread,
						const struct sample_record *sample)
{
	if (!thread->wait_return || thread->return_is_probed || thread->left_wait_ns)
		return;
	if (sample->flags & SAMPLE_USER &&
	    (sample->registers[REGISTER_SP] > thread->wait_sp ||
	     stack_shows_return(thread->wait_sp, thread->wait_return)))
		thread->left_wait_ns = sample->header.time_ns;
}

static __always_inline void take_sample(void *context, struct thread *thread,
					struct task_struct *task, struct cpu_state *cpu,
					const struct timer_slot *dealt, __u64 now_ns)
{
	__u32 zero = 0;
	struct draft *draft = bpf_map_lookup_elem(&drafts, &zero);

	if (!draft)
		return;
	identify(thread, task);
	begin_draft(draft, thread, now_ns);
	draft->record.who.cpu = bpf_get_smp_processor_id();
	if (dealt) {
		draft->record.flags |= SAMPLE_DEALT;
		draft->record.round = dealt->round;
	}
	draft->record.kernel_frames =
		count_frames(bpf_get_stack(context, draft->kernel, sizeof(draft->kernel), 0));
	draft_user_part(draft, task, false);
	watch_unseen_return(thread, &draft->record);
	if (draft->record.script_frames && !(draft->record.flags & SAMPLE_V8_FRAMES))
		remember_script(thread, &draft->python.interpreter.layout,
				draft->python.thread_state);
	if (thread->generation)
		count_work(thread);
	enum sent sent = send_sample(draft, task, NULL, 0);

	if (sent != SENT_NOTHING)
		become_token(thread, &draft->record);
	cpu->taken++;
	cpu->lost_samples += sent == SENT_NOTHING;
	cpu->bare_samples += sent == SENT_BARE;
}

SEC("perf_event")
int on_timer(void *context)
{
	__u32 index = bpf_get_attach_cookie(context);
	struct timer_slot *slot = bpf_map_lookup_elem(&timers, &index);
	struct task_struct *task = bpf_get_current_task_btf();
	struct cpu_state *cpu = this_cpu();
	__u64 now_ns = bpf_ktime_get_ns();

	if (!slot || !cpu)
		return 0;
	cpu->firings++;
	if (cpu->interrupt_depth == 1) /* our own interrupts are no finding about the target */
		cpu->interrupt = 0;
	bool dealt = slot->due_ns && now_ns >= slot->due_ns;

	if (dealt)
		slot->due_ns = 0;
	if (!controls.sampling || now_ns < controls.origin_ns ||
	    !(dealt || keeps_coasting(slot, now_ns)))
		return 0;
	/* An event may come amid our other programs, so it changes nothing of a thread's times. */
	struct thread *thread =
		settings.samples_events ? known_thread(task) : target_thread(task, THREAD_ON_CPU);

	if (!thread || has_left_target(task))
		return 0;
	/*
	 * A thread that never leaves its CPU still has to report each window. And the kernel may
	 * skip a tracing program, so a sample also mends a switch that we have missed.
	 */
	if (!settings.samples_events &&
	    (now_ns >= thread->window_end_ns || thread->state != THREAD_ON_CPU)) {
		__u64 stretch_ns[PART_COUNT];

		measure_stretch(thread, task, now_ns, stretch_ns);
		settle(thread, task, cpu, now_ns, stretch_ns);
		thread->state = THREAD_ON_CPU;
		count_awake(thread, true);
	}
	take_sample(context, thread, task, cpu, dealt ? slot : NULL, now_ns);
	return 0;
}
