/* The samples that the user asked for with --tid, --cpu, --steps, --time and --critical. */
#pragma once

#include "model/job.h"

struct range {
	int64_t first;
	int64_t last;
};

/* Each list holds struct range, and is NULL to let everything through. */
struct selection {
	GArray *tids;
	GArray *cpus;
	GArray *steps;
	bool slow_steps;
	bool critical; /* only those on the critical path */

	/* Of --time, in ns since the recording began; all zero for none. See selection_narrow(). */
	struct range time;

	/* Only samples are held against these. They are on a live recording's clock, or 0. */
	int64_t from_ns;
	int64_t until_ns;
};

static inline int64_t selection_until_ns(const struct selection *selection)
{
	return selection->until_ns ? selection->until_ns : INT64_MAX;
}

/* Reads a list such as `3,10-20` into `*ranges`, after those that are there. */
bool ranges_parse(const char *text, GArray **ranges);
bool ranges_hold(const GArray *ranges, int64_t number);

/* Reads a stretch such as `2s-30s`, `2s-` or `-30s`. It may end before it begins. */
bool time_range_parse(const char *text, struct range *time);

/*
 * Makes a job that was just opened hold only the stretch of --time, so that nothing that reads it
 * need mind that filter. The times are those of the first host. job_check() tells of a filter that
 * the job cannot serve.
 */
void selection_narrow(const struct selection *selection, struct job *job);

/* The same text for selections that pick the same. The caller frees it. */
char *selection_key(const struct selection *selection);

/* Its filters as a user would type them, or "" for none. The caller frees it. */
char *selection_as_options(const struct selection *selection);

void selection_clear(struct selection *selection);

static inline bool selection_has_filters(const struct selection *selection)
{
	return selection->tids || selection->cpus || selection->steps || selection->slow_steps ||
	       selection->critical;
}

/* Says that the filters leave no sample to show, and what there is to choose from. */
char *selection_why_empty(struct job *job, const struct selection *selection);
