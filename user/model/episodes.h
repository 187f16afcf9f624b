/* What happened when: a job's steps, shares, fragments and readings, filtered and on one clock. */
#pragma once

#include "model/scan.h"
#include "model/timeline.h"

enum episode_kind {
	EPISODE_STEP,
	EPISODE_WORK,	/* ends with the worker's arrival */
	EPISODE_WAIT,	/* from there to the step's end, or to when the worker went on */
	EPISODE_ACTIVE, /* a window of time in which a thread did not just sleep */
	EPISODE_FRAGMENT,
	EPISODE_READING,
	EPISODE_KIND_COUNT,
};

struct episode {
	enum episode_kind kind;
	uint32_t host;
	int64_t begin_ns; /* since the job's first moment */
	int64_t end_ns;
	const struct job_thread *thread; /* NULL for a step */
	int64_t number;			 /* of its step, or NO_STEP */

	/* Of a step, and of a thread's part in it. */
	const struct site_row *site;
	bool inner; /* it ends at a barrier inside a named step */
	bool slow;
	int64_t serial_ns;
	const struct share_row *share; /* NULL for a step and a wait */
	bool last;		       /* of its team to arrive */

	/* Of a fragment or a reading. */
	const char *name;
	const char *label;
	int32_t stage;
	int32_t microbatch;
	int64_t value;
};

typedef void visit_episode(void *context, const struct episode *episode);

/* Those of one kind and thread come in the order of time. */
void episodes_scan(struct job *job, const struct selection *selection, visit_episode *visit,
		   void *context);
