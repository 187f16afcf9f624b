/* A thread that sleeps on has its stack copied once, perhaps before its interpreter was known. */
#include "target.h"

SEC("iter/task")
int outdate_copied_stacks(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct thread *thread = task ? known_thread(task) : NULL;

	for (int blocked = 0; thread && blocked < 2; blocked++)
		if (thread->off_cpu[blocked].switches)
			thread->off_cpu[blocked].switches = -1;
	return 0;
}
