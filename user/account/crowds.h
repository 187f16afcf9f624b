/* Threads of the job that want more CPU time than they may have, and what that costs. */
#pragma once

#include "account/account.h"

enum limit {
	LIMIT_QUOTA,
	LIMIT_BINDING, /* to a few CPUs, while others idle */
	LIMIT_CPUS,    /* there are no more to be had */
};

struct crowd {
	enum limit limit;
	GPtrArray *threads; /* of struct thread_account: the busy ones, never none */
	double cpus;	    /* that the limit leaves them */
	double idle_cpus;   /* on their host */
	double spun;	    /* the share of their time on a CPU in which they only waited */
	double saving;
};

/* Sets the account's `crowds`: for each host its worst, if it has one. */
void find_crowds(struct analysis *analysis);

/* What the costliest one costs, or 0. */
double crowding_of(const struct account *account);
