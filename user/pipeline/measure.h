/* What can be said of one step, recorded or replayed. Arrays that are returned are the caller's. */
#pragma once

#include "pipeline/pipeline.h"

struct measures {
	int64_t step_ns; /* with the time outside fragments */
	double bubble;	 /* the idle share, over all stages */
	int peak_in_flight;
};

struct measures measure_step(const struct pipeline *pipeline, const struct span *spans);

/* For each lane, the time in which any of its fragments ran. */
int64_t *measure_busy_ns(const struct pipeline *pipeline, const struct span *spans);

/* For each fragment, the one that began before it on its stage, or NO_FRAGMENT. */
int *stage_predecessors(const struct pipeline *pipeline, const struct span *spans);

/* The fragments (of int) that waited for one another, from the step's first to its last. */
GArray *critical_path(const struct pipeline *pipeline, const struct span *spans);
