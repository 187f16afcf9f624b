/* A job's steps in order, or its windows if it has none, and the sites at which they end. */
#pragma once

#include "model/job.h"
#include "model/step.h"

/* The job owns it. */
const struct timeline *job_timeline(struct job *job);

/* The index of the step with this number, or NO_STEP. Of several teams' steps, that of the last. */
int64_t timeline_index(const struct timeline *timeline, uint32_t host, int64_t number);

/* Likewise, but the one that this thread was in at that time. */
int64_t timeline_index_of(const struct timeline *timeline, const struct job_thread *thread,
			  int64_t number, int64_t time_ns);

/* One worker's part in a step. */
struct share {
	struct share_row row;
	const struct job_thread *thread;
	uint32_t core;
	int64_t work_ns;
};

typedef void visit_step(void *context, size_t index, struct share *shares, size_t count);

/*
 * Visits the steps from `first` up to `end` with their shares, which the visitor may reorder.
 * `readers` has a connection for each host; threads that scan side by side need their own.
 */
void timeline_scan(const struct job *job, struct reader **readers, size_t first, size_t end,
		   visit_step *visit, void *context);

/* Most work first. Equal ones keep the order of their threads. */
void shares_sort_by_work(struct share *shares, size_t count);

static inline uint32_t share_core(const struct share *share)
{
	return share->core;
}

static inline uint32_t share_host(const struct share *share)
{
	return share->thread->host;
}

/* Lists the first share of each core or host, in order. `firsts` has room for all. */
size_t shares_first_of_each(const struct share *shares, size_t count,
			    uint32_t (*place_of)(const struct share *share),
			    const struct share **firsts);
