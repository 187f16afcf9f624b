/* Steps, the sites at which they end, and the timeline that holds them. timeline.h reads one. */
#pragma once

#include "recording/rows.h"

struct site {
	struct site_row row;
	uint32_t pid; /* of its team's first thread, or 0 */
	int64_t steps;
	int64_t total_ns;
	int64_t median_ns;
	int64_t slow_ns; /* a step that takes longer is slow */
};

struct step {
	int64_t id; /* in its host's recording */
	int64_t number;
	int64_t start_ns;
	int64_t duration_ns;
	int64_t serial_ns;
	uint32_t site;
	uint32_t namesake; /* 1 + the index of an earlier step of that number, as of another team */
};

struct timeline {
	enum step_source source; /* the one that the user's steps are taken to be of */
	bool named;    /* those steps are named ones, and samples carry only their numbers */
	bool iterates; /* likewise, and they are the turns of a loop that we found */
	GArray *sites;
	GArray *steps;
	GHashTable *by_number; /* of the steps whose numbers samples carry -> index + 1 */

	/*
	 * With many hosts, the steps above are those of the first that all have seen. Each other
	 * host has a timeline here with its own view of them, in the same order.
	 */
	GPtrArray *others;
};

static inline struct timeline *timeline_of_host(const struct timeline *timeline, uint32_t host)
{
	return host ? timeline->others->pdata[host - 1] : (struct timeline *)timeline;
}

static inline const struct step *timeline_step(const struct timeline *timeline, size_t index)
{
	return &g_array_index(timeline->steps, struct step, index);
}

static inline const struct site *timeline_site(const struct timeline *timeline, size_t index)
{
	return &g_array_index(timeline->sites, struct site, index);
}

static inline bool site_is_main(const struct timeline *timeline, const struct site *site)
{
	return site->row.source == timeline->source && site->row.named == timeline->named;
}

static inline bool step_is_main(const struct timeline *timeline, const struct step *step)
{
	return site_is_main(timeline, timeline_site(timeline, step->site));
}

static inline bool step_is_slow(const struct timeline *timeline, const struct step *step)
{
	return step->duration_ns > timeline_site(timeline, step->site)->slow_ns;
}

/* Whether a step of one may be compared with a step of the other. */
static inline bool timelines_are_alike(const struct timeline *a, const struct timeline *b)
{
	return a->source == b->source && a->named == b->named && a->iterates == b->iterates;
}

static inline bool site_is_within_process(const struct site *site)
{
	return site->row.source == SOURCE_OPENMP || site->row.source == SOURCE_PTHREAD;
}
