/*
 * Processes that can meet in one step: the ranks of an MPI job, all that name their steps or share
 * a barrier, or else one process alone. A group that is over budget is watched in bursts, and what
 * befalls its marks voids no other group's steps.
 */
#pragma once

#include "probes/budget.h"

#define GROUP_OF_PROCESS(pid) key_pair(0, pid)
#define GROUP_OF_MPI_JOB(job) key_pair(1, job)
#define GROUP_OF_ALL_WHO_MEET key_pair(2, 0)

/* What a probe is for. Those that cost more than they tell go for good, the last kind first. */
enum probe_need {
	NEED_NAMED, /* by the user or the program */
	NEED_OF_RUNTIME,
	NEED_OF_OPENMP,
	NEED_COUNT,
};

struct group {
	int64_t key;
	struct probe_group *shared; /* with BPF */
	size_t members;
	bool paused;		   /* its probes are out */
	enum probe_need last_need; /* that it is still probed for */
	bool debt_forgiven;
	bool has_named_steps;
	size_t named_steps_in_burst;
	size_t arrivals_in_burst;
	size_t mpi_calls, forks, region_parts;
};

/* `groups` is a keyed table. NULL if there are too many. */
struct group *group_join(GHashTable *groups, const struct probe_program *program, int64_t key);
void group_leave(GHashTable *groups, struct group *group);

enum probe_need need_of_runtime_call(enum mark_kind kind);

void group_see_mark(struct group *group, enum mark_kind kind);

/* A hybrid code that is run with one thread a rank still forks, though nobody waits at the end. */
bool group_has_teams_of_one(const struct group *group);

/* Voids the steps under way: they began without probes that are there now. */
void group_void_steps(struct group *group, const struct probe_program *program);

/* Ends a burst, and learns from it what the next should be like. */
void group_pause(struct group *group);
bool group_may_resume(const struct group *group, const struct probe_budget *budget);

/* Call it when its probes are in again. */
void group_resume(struct group *group, struct probe_budget *budget);
