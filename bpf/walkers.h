/* Finds the walker that a process needs; see walker_records.h. */
#pragma once

#include "target.h"
#include "walker_records.h"

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct walker_key);
	__type(value, struct walker);
} walkers __weak SEC(".maps");

static __always_inline const struct walker *walker_of(struct task_struct *task, __u32 pid)
{
	struct mm_struct *mm = task->mm;
	__u64 base = mm->start_code;
	struct walker_key key = { mm->end_code - base, mm->end_data - base, 0 };
	const struct walker *found = bpf_map_lookup_elem(&walkers, &key);

	if (found && found->kind != WALKER_BY_PID)
		return found;
	key = (struct walker_key){ .pid = pid };
	found = bpf_map_lookup_elem(&walkers, &key);
	if (found)
		return found;
	key.pid = visible_pid(BPF_CORE_READ(task, real_parent)); /* it may have just been forked */
	return bpf_map_lookup_elem(&walkers, &key);
}
