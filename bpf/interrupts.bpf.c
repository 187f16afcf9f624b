/* Charges the time in interrupts to the thread that they interrupted, and notes who is in one. */
#include "path.h"

/* Nested interrupts count towards the outermost. */
static __always_inline int enter(__u32 interrupt)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || cpu->interrupt_depth++)
		return 0;
	cpu->interrupt = bpf_get_current_task_btf()->bpf_storage ? interrupt : 0;
	if (cpu->interrupt)
		cpu->interrupt_entered_ns = bpf_ktime_get_ns();
	return 0;
}

/* Receiving may lead to more of it, as when a packet is acknowledged. The sender stays the same. */
SEC("raw_tp/softirq_raise")
int on_soft_raise(struct bpf_raw_tracepoint_args *context)
{
	struct cpu_state *cpu = context->args[0] == SOFT_NET_RX ? this_cpu() : NULL;
	struct task_struct *task = bpf_get_current_task_btf();

	if (cpu)
		cpu->packet_sender = acts_itself(cpu, task) ? task->pid : 0;
	return 0;
}

SEC("raw_tp")
int on_device_interrupt(struct bpf_raw_tracepoint_args *context)
{
	return enter(INTERRUPT_DEVICE + (__u32)context->args[0]);
}

SEC("raw_tp")
int on_soft_interrupt(struct bpf_raw_tracepoint_args *context)
{
	return enter(INTERRUPT_SOFT + (__u32)context->args[0]);
}

SEC("raw_tp")
int on_timer_interrupt(void *context)
{
	return enter(INTERRUPT_TIMER);
}

SEC("raw_tp")
int on_call_interrupt(void *context)
{
	return enter(INTERRUPT_CALL);
}

SEC("raw_tp")
int on_interrupt_exit(void *context)
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu || !cpu->interrupt_depth || --cpu->interrupt_depth || !cpu->interrupt)
		return 0;
	struct thread *thread = known_thread(bpf_get_current_task_btf());
	__u64 spent_ns = bpf_ktime_get_ns() - cpu->interrupt_entered_ns;

	if (INTERRUPT_CLASS(cpu->interrupt) != INTERRUPT_SOFT &&
	    spent_ns < settings.interrupt_cost_ns)
		spent_ns = settings.interrupt_cost_ns;
	if (thread) {
		thread->interrupted_ns += spent_ns;
		cast_vote(&thread->interrupt_vote, cpu->interrupt, spent_ns);
	}
	return 0;
}
