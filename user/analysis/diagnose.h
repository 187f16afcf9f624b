/* From recordings to a diagnosis. */
#pragma once

#include "analysis/diagnosis.h"
#include "analysis/selection.h"

struct diagnose_options {
	struct selection selection;
	int threads; /* the result does not depend on it */
};

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error);
