/* How much of the machine a thread may use: the CPUs that it is bound to, and its quota. */
#pragma once

#include "base/base.h"

/* Such as "0-3,8", and interned. NULL if the thread is gone. */
const char *allowed_cpus_of(uint32_t tid);

struct quota {
	const char *file;  /* that sets it, interned; NULL if we see none */
	int64_t millicpus; /* thousandths of a CPU */
};

/* The tightest among the thread's cgroup and those above it, in cgroup v1 or v2. */
struct quota quota_of(uint32_t tid);
