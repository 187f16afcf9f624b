/* What /proc says of the target's threads as we begin, and perf's records do not. */
#pragma once

#include "base/base.h"
#include "records.h"

/* Of uint32_t: the threads of these processes, and perhaps of their descendants. */
GArray *proc_threads(const GArray *pids, bool with_descendants);

struct thread_now {
	uint32_t pid, parent_pid, cpu;
	bool is_awake;
	uint64_t start_stack; /* 0 unless we may read its memory */
	char name[NAME_BYTES];
};

bool proc_thread_now(uint32_t tid, struct thread_now *now);

/* Or 0. */
uint64_t proc_start_stack(uint32_t tid);
