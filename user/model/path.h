/*
 * The critical path of one host: the chain of samples that the end of its recording waited for.
 * Each sample names its predecessor, and we follow them back. See docs/critical-path.md.
 */
#pragma once

#include "model/job.h"
#include "model/path_trust.h"

/* The times are those that its samples stand for. */
struct path {
	enum path_trust trust;
	GArray *times; /* of its samples, as int64_t, newest first */
	int64_t from_ns, until_ns;
	int64_t state_ns[THREAD_BLOCKED + 1]; /* without --wall, none is runnable */
	int64_t waiting_ns;		      /* of those, spinning or asleep */
	int64_t idling_ns;		      /* likewise, asleep while other threads were awake */
	double covered; /* the share of the sampled part of the run that it passes through */
};

/* The job owns it. */
const struct path *job_path(struct job *job, uint32_t host);

/* Whether the host's sample of that instant is on it. */
bool path_holds(const struct path *path, int64_t time_ns);

/* Sound only if every host's is. */
enum path_trust job_path_trust(struct job *job);
