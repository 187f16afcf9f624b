/* Counts who is named in many made-up jobs. Shares go straight to the sums, for speed. */
#pragma once

#include "madeup.h"

struct trial_counts {
	int found;	   /* jobs in which the first fault's worker was named */
	int false_alarms;  /* jobs in which anyone else was */
	int t_test_alarms; /* likewise, by a plain t-test over ten blocks of steps */
};

/* The jobs have pinned workers in one team, and seeds that count up from the options' own. */
struct trial_counts run_trials(const struct madeup *options, int trials);
