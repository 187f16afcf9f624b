/* From recordings to a diagnosis. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/selection.h"

/* Raise it whenever a recording would get another diagnosis, so that cached ones are dropped. */
#define ANALYSIS_VERSION 3

struct diagnose_options {
	struct selection selection;
	int64_t deadline_ns; /* how long it may take, or 0 */
	int threads;	     /* the result does not depend on it */
};

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error);
