/* The pools that some threads belong to, and the settings that size them. */
#pragma once

#include "account/account.h"

struct pool {
	const char *name;    /* to follow a count of threads: "of OpenMP", "in serve" */
	const char *setting; /* the variable that sizes it, or NULL */
	bool is_inner;	     /* it serves calls, which other threads may make side by side */
	bool is_main;	     /* it is the processes' first threads */
	int64_t threads;
};

/* The largest first. `threads` holds struct thread_account. It lives as long as the diagnosis. */
GArray *find_pools(struct analysis *analysis, const GPtrArray *threads);
