/* Reads the memory of the interrupted task or, if `remote`, of another. */
#pragma once

#include "maps.h"

static __always_inline long read_user(void *to, __u32 bytes, __u64 from, struct task_struct *task,
				      bool remote)
{
	return remote ? bpf_copy_from_user_task(to, bytes, (void *)from, task, 0)
		      : bpf_probe_read_user(to, bytes, (void *)from);
}
