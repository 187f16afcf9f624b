/* The stages of draw_up_account(), in order. Only this folder uses them. */
#pragma once

#include "account/account.h"

/* Sets `in_program`. */
void choose_program(struct analysis *analysis);

/* Sets the stretches, `by_steps`, and each thread's life in its stretch. */
void find_stretch(struct analysis *analysis);

/* Sets each thread's times. */
void divide_times(struct analysis *analysis);

/* Sets `is_worker` and `workers`. */
void choose_workers(struct analysis *analysis);

/* Sets `places` and the shares in the diagnosis. */
void sum_efficiency(struct analysis *analysis);

/* A thread that is busy for less of its life than this share of the busiest one's is a helper. */
#define WORKING_SHARE 0.25
