/* Counts the target's threads that are not blocked, so that a sample can tell if it ran alone. */
#pragma once

#include "maps.h"

static __always_inline void count_awake(struct thread *thread, bool awake)
{
	if (thread->awake != awake && __sync_lock_test_and_set(&thread->awake, awake) != awake)
		__sync_fetch_and_add(&awake_counts[thread->who.serial % AWAKE_COUNTS][0],
				     awake ? 1 : -1);
}

static __always_inline __u32 others_awake(const struct thread *thread)
{
	__s32 threads = -(__s32)thread->awake;

#pragma unroll
	for (int i = 0; i < AWAKE_COUNTS; i++)
		threads += awake_counts[i][0];
	return threads > 0 ? threads : 0;
}
