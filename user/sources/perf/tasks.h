/*
 * Each thread's times, from the records of its context switches. No record tells of a wake-up, so a
 * thread counts as blocked until it runs again.
 */
#pragma once

#include "sources/batch.h"

struct tasks;

/* Records are added to `out`, and counters to `cpus`, which holds struct cpu_state by CPU. */
struct tasks *tasks_create(int64_t start_ns, int64_t window_ns, GByteArray *out, GArray *cpus);
void tasks_destroy(struct tasks *tasks);

/* One thread at one instant. All that follow must come in order of time. */
struct moment {
	uint32_t pid, tid, cpu;
	int64_t time_ns;
};

/* One that was there at the start. */
void tasks_adopt(struct tasks *tasks, uint32_t tid, int64_t time_ns);

void tasks_fork(struct tasks *tasks, struct moment child, uint32_t parent_tid);
void tasks_rename(struct tasks *tasks, struct moment at, const char *name);
void tasks_switch(struct tasks *tasks, struct moment at, enum thread_state state);
void tasks_exit(struct tasks *tasks, struct moment at);

/* Fills in who the sample is of, and how many others are awake. */
void tasks_sample(struct tasks *tasks, struct moment at, struct sample_record *sample);

/* For how long, so far, no thread was awake. */
int64_t tasks_all_asleep_ns(const struct tasks *tasks);

/* Sends the times of all that are left. */
void tasks_finish(struct tasks *tasks, int64_t time_ns);
