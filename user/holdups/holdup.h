/* What holdups.h finds, for the detectors to put into words. */
#pragma once

#include "summary/analysis.h"

/* Of the time. Some serial work is part of any healthy job. */
#define MUCH_SERIAL 0.15

/* Some work that the rest of the job waits for. */
struct holdup {
	enum finding_kind kind; /* FINDING_STRAGGLER, FINDING_STAGE or FINDING_SERIAL */
	enum evidence evidence;
	struct place place; /* who did most of it */
	int64_t threads;    /* how many do it side by side */
	int64_t samples;
	bool rotates;	  /* no one thread does most of it */
	bool asleep;	  /* it is mostly sleep */
	bool own_code;	  /* the others hardly run its functions */
	bool one_cpu;	  /* it stayed on one */
	bool unconfirmed; /* its code was chosen for taking as long as the others wait */
	GArray *functions;
	double saving, shared_saving;

	/* Of a stage: how much of the time it works, and the next slowest does. */
	double busy, next_busy;

	GArray *waiters; /* as in struct finding: the other stages, or its own thread if asleep */
};

/* NULL if there is none of that kind. */
static inline const struct holdup *holdup_of(const struct analysis *analysis,
					     enum finding_kind kind)
{
	array_each(struct holdup, holdup, analysis->holdups)
		if (holdup->kind == kind)
			return holdup;
	return NULL;
}
