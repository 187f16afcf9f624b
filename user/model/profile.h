/* Counts of stacks, for the outputs that show stacks. */
#pragma once

#include "model/calltree.h"
#include "model/selection.h"

enum split {
	BY_THREAD = 1 << 0,
	BY_CPU = 1 << 1,
	BY_STEP = 1 << 2,
	BY_FRAGMENT = 1 << 3,
	BY_STATE = 1 << 4,
	BY_TIME = 1 << 5, /* a row for each sample; a thread's are then in order */
};

/* Fields that the profile is not split by are zero. */
struct profile_row {
	const struct job_thread *thread;
	int64_t step;	      /* its number, or NO_STEP */
	const char *fragment; /* as its root frame names it */
	uint32_t node;
	uint32_t core;
	enum thread_state state;
	bool spins;
	int64_t count; /* in samples of 1/F */
	int64_t time_ns;
};

struct profile {
	struct job *job;
	const struct calltree *tree;
	GArray *rows;
	int64_t total;
};

/* `splits` is a set of enum split. Time off the CPU is in it if the run was made with --wall. */
struct profile *profile_create(struct job *job, const struct selection *selection, unsigned splits);
void profile_destroy(struct profile *profile);
typedef struct profile profile_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(profile_t, profile_destroy)

/* The outermost file that is no library, in the stack with the most samples that has one. */
const char *profile_main_program(const struct profile *profile);

/* The nanoseconds, or the events, that so many samples stand for. Damage may make it wrap. */
static inline int64_t samples_worth(const struct job *job, int64_t count)
{
	const struct run *run = job_run(job, 0);
	int64_t each = *run->event ? run->event_period : NS_PER_S / run->frequency_hz;

	return (int64_t)((uint64_t)count * (uint64_t)each);
}

/*
 * Fills `frames` with the row's struct frames as every format shows them, root first: the thread's
 * name, `[truncated]`, a frame for each of `roots` (a part of the profile's splits), the code, and
 * last `[blocked]` or `[runnable]`. The job owns their texts.
 */
void profile_frames(const struct profile *profile, const struct profile_row *row, unsigned roots,
		    GArray *frames);
