/* The steps of a pipeline: which fragments each has, and when they ran. */
#pragma once

#include "pipeline/fragment.h"
#include "recording/reader.h"

/* Ordering a step takes a bit for each pair of its fragments: 8 MB at this size. */
#define MAX_STEP_FRAGMENTS 8192

/* From the begin of the step's first fragment. */
struct span {
	int64_t begin_ns, end_ns;
};

struct pipeline_step {
	int64_t number;
	struct span *spans; /* one for each fragment */
};

struct pipeline {
	struct fragment *fragments; /* in the order in which the typical step began them */
	int count, kinds, batches;
	GArray *stages; /* of int32_t, rising: each lane's stage */
	GArray *steps;	/* of struct pipeline_step: those that have just these fragments */
	const struct pipeline_step *typical; /* of median length; NULL if there are no steps */
	int64_t outside_ns; /* the median time from a step's last fragment to the next one's first
			     */
	int64_t left_out;   /* steps that have other fragments */
	bool truncated;	    /* the recording has more than MAX_FRAGMENT_ROWS */

	GHashTable *by_label;
	GStringChunk *texts;
};

typedef bool step_filter(const void *context, int64_t number);

/* `wanted` may be NULL. A failure to read shows in reader_check(). */
struct pipeline *pipeline_load(struct reader *reader, step_filter *wanted, const void *context);
void pipeline_destroy(struct pipeline *pipeline);
typedef struct pipeline pipeline_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pipeline_t, pipeline_destroy)

/* The fragment's index, or NO_FRAGMENT. */
int pipeline_find(const struct pipeline *pipeline, const char *label);
