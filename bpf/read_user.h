/* Reads the memory of the interrupted task or, if `remote`, of another. */
#pragma once

#include "maps.h"

static __always_inline long read_user(void *to, __u32 bytes, __u64 from, struct task_struct *task,
				      bool remote)
{
	return remote ? bpf_copy_from_user_task(to, bytes, (void *)from, task, 0)
		      : bpf_probe_read_user(to, bytes, (void *)from);
}

static long note_named_file(struct task_struct *task, struct vm_area_struct *area, __u64 *named)
{
	*named = BPF_CORE_READ(area, vm_file, f_inode, i_nlink);
	return 0;
}

/*
 * For an address that only may be on a stack. If it is in a mapped file, another task's read would
 * wait for the disk or the server, past even SIGKILL; so it fails, and gives zeros. Shared and huge
 * pages belong to files too, but to ones without a name.
 */
static __always_inline long read_stack(void *to, __u32 bytes, __u64 from, struct task_struct *task,
				       bool remote)
{
	__u64 named = 0;

	if (remote)
		bpf_find_vma(task, from, note_named_file, &named, 0);
	return read_user(to, bytes, named ? 0 : from, task, remote);
}
