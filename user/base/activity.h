/* What a thread was doing at a sample, whether it was on a CPU or off it. */
#pragma once

#include <stdbool.h>

/* The numbers are part of the recording's format. */
enum activity {
	ACTIVITY_OWN = 0,     /* its own work; off the CPU, a sleep of its own */
	ACTIVITY_WAITING = 1, /* for other workers: at a barrier, a queue or a join, or polling */
	ACTIVITY_LOCK = 2,    /* waiting for a lock, or waking those who wait for it */
	ACTIVITY_COMMUNICATION = 3, /* moving a message, as opposed to waiting for one */
	ACTIVITY_ACCELERATOR = 4,
	ACTIVITY_INPUT = 5, /* asleep on a pipe, a socket or a terminal */
	ACTIVITY_GC = 6,
	ACTIVITY_GIL = 7,
	ACTIVITY_COUNT,
};

/* A thread that is on a CPU in such an activity is spinning. */
static inline bool activity_waits(enum activity activity)
{
	return activity == ACTIVITY_WAITING || activity == ACTIVITY_LOCK ||
	       activity == ACTIVITY_ACCELERATOR || activity == ACTIVITY_GIL;
}
