/* Why a worker is late. */
#pragma once

#include "recording/rows.h"

enum cause {
	CAUSE_MORE_WORK,
	CAUSE_SLOW_CORE,
	CAUSE_MORE_WORK_OR_SLOW_CORE,
	CAUSE_PREEMPTED,
	CAUSE_THROTTLED,
	CAUSE_BLOCKED,
	CAUSE_INTERRUPTS,
	CAUSE_STEAL,
	CAUSE_COUNT,
};

extern const char *const cause_names[CAUSE_COUNT];
extern const char *const cause_phrases[CAUSE_COUNT]; /* to follow a thread: "is blocked" */

/* What an excess in that part of a step is put down to, until more is known. */
enum cause cause_of_part(enum part part);

/* Whether it would delay any thread on that core. */
bool cause_is_of_core(enum cause cause);
