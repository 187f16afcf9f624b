/* Where the workers wait for locks, and what runs meanwhile. */
#pragma once

#include "account/account.h"

/* Of the workers' time. Every pool meets at the lock on its queue now and then. */
#define MUCH_LOCK_WAITING 0.04

/* One function of the program in which they wait. Texts are the diagnosis's own. */
struct lock_site {
	const char *function;
	const char *call;     /* the function that it mostly called to do so, or NULL */
	bool call_is_in_libc; /* and so is the lock, unless it is the kernel's */
	bool on_memory_map;
	double share; /* of all waiting for locks */
};

struct lock_waits {
	int64_t samples; /* of the waiting */
	double asleep;	 /* the share of it that was not spinning */
	GArray *sites;	 /* of struct lock_site, the largest share first */
	GArray *frames;	 /* of const char *: all functions from the main sites down */

	/* Of the useful time: the C library's taking of these locks, when it did not have to wait.
	 */
	double overhead;

	GArray *held_in;		 /* of const char *: what the holder runs, most first */
	const struct job_thread *holder; /* if that is mostly one thread */
	bool by_path; /* the critical path showed the holder; else it is a guess */
};

/* Sets the account's `locks` if they matter. Its arrays are the diagnosis's own. */
void find_lock_waits(struct analysis *analysis);
