/* Finished diagnoses and charts, kept in files beside the first recording. */
#pragma once

#include "report/diagnose.h"

/*
 * Like diagnose(), but answers from the cache if it can, and adds to it. Nothing about the cache
 * can make it fail. Diagnoses that were cut short, and those of unfinished recordings, stay out.
 */
struct diagnosis *diagnose_cached(struct job *job, const struct diagnose_options *options,
				  GError **error);

/*
 * The JSON object with the data of the page's charts. For a large recording the last one is kept,
 * in a file of its own. The caller frees it.
 */
char *charts_cached(struct job *job, const struct selection *selection,
		    char *(*make)(const void *context), const void *context);
