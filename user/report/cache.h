/* Finished diagnoses, kept in a file beside the first recording. */
#pragma once

#include "report/diagnose.h"

/*
 * Like diagnose(), but answers from the cache if it can, and adds to it. Nothing about the cache
 * can make it fail. Diagnoses that were cut short, and those of unfinished recordings, stay out.
 */
struct diagnosis *diagnose_cached(struct job *job, const struct diagnose_options *options,
				  GError **error);
