/* Counts who is named in many made-up jobs. Shares go straight to the sums, for speed. */
#pragma once

#include "madeup.h"

struct tally {
	int found;	     /* jobs in which the first fault's worker was named */
	int wronged;	     /* jobs in which anyone else was */
	int wronged_plainly; /* likewise, by a plain t-test over ten blocks of steps */
};

/* The jobs have pinned workers in one team, and seeds that count up from the options' own. */
struct tally run_trials(const struct madeup *options, int trials);
