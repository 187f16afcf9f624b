/* Goes through a job's samples, and says of each whether the filters let it pass. */
#pragma once

#include "model/selection.h"

/* A sample with what it refers to looked up. */
struct sample {
	struct sample_row row;
	const struct job_thread *thread;
	uint32_t core;
	uint32_t node;
	int64_t step_index; /* in the timeline, or NO_STEP */
	int64_t count;	    /* 1, unless it is a sum */
	bool selected;
};

typedef void visit_sample(void *context, const struct sample *sample);

/*
 * Visits every sample, on the CPU or off it, selected or not, until the clock reaches `stop_ns`.
 * Returns the share of the job's time that it got through.
 */
double samples_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		    visit_sample *visit, void *context);

/* The same for those within the time of the chosen steps, by their index in the timeline. */
double steps_scan(struct job *job, const struct selection *selection, const bool *chosen,
		  int64_t stop_ns, visit_sample *visit, void *context);

/*
 * Like samples_scan(), but where the recording and the filters allow it, many samples come as one
 * sum. That has a count and the weight of them all, and no time, round, step or fragment.
 */
double sums_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		 visit_sample *visit, void *context);

/* The same for one host, on whose clock the selection's times then are. */
double sums_scan_host(struct job *job, uint32_t host, const struct selection *selection,
		      int64_t stop_ns, visit_sample *visit, void *context);

/* The same for the samples on each host's critical path alone, oldest first. See path.h. */
double path_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		 visit_sample *visit, void *context);

/*
 * Adds each step's selected samples on the CPU to `counts`, by its index in the timeline. False,
 * and nothing is added, if only samples_scan() can tell.
 */
bool sums_count_steps(struct job *job, const struct selection *selection, int64_t *counts);

/* Without --wall, samples off the CPU serve only to explain a blocked straggler. */
static inline bool sample_is_shown(const struct job *job, const struct sample *sample)
{
	return sample->selected &&
	       (sample->row.state == THREAD_ON_CPU || job_run(job, sample->thread->host)->wall);
}
