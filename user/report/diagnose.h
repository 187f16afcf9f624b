/* From recordings to a diagnosis. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/selection.h"

/* Raise it whenever a recording would get another diagnosis or other charts, so that cached ones
 * are dropped. */
#define ANALYSIS_VERSION 11

struct diagnose_options {
	struct selection selection;
	int64_t deadline_ns;	   /* how long it may take, or 0 */
	int threads;		   /* the result does not depend on it */
	bool live;		   /* the recording is meant to be unfinished */
	bool only_stacks_recorded; /* so nobody looked for steps */
};

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error);

/* For formats that show no findings: only the totals, the hottest functions and the caveats. */
struct diagnosis *diagnose_briefly(struct job *job, const struct diagnose_options *options,
				   GError **error);
