/* The stages of draw_up_account(), in order. Only this folder uses them. */
#pragma once

#include "account/account.h"

/* Sets `in_program` and `is_creator`. */
void choose_program(struct analysis *analysis);

/* Sets the stretches, `by_steps`, and each thread's life in its stretch. */
void find_stretch(struct analysis *analysis);

/* Sets each thread's times. */
void divide_times(struct analysis *analysis);

/*
 * For that: the share of its life that a thread may have slept on its own account, if no sample
 * tells. It is what the busiest one slept, or less. Needs their times awake.
 */
double own_share_of_sleep(struct analysis *analysis);

/* Corrects the times of the threads that take part in steps. */
void refine_by_steps(struct analysis *analysis);

/* Sets `is_worker`, `has_place` and `workers`. */
void choose_workers(struct analysis *analysis);

/* Sets `places` and the shares in the diagnosis. */
void sum_efficiency(struct analysis *analysis);

/* As much of it as lies within the run. */
static inline struct span span_of_window(const struct run *run, int64_t number)
{
	int64_t from_ns =
		run->origin_ns + MIN(number, window_at(run, run->end_ns)) * run->window_ns;

	return (struct span){ MAX(from_ns, run->start_ns),
			      MIN(from_ns + run->window_ns, run->end_ns) };
}

static inline double sum_of(const double *values, int count)
{
	double sum = 0;

	for (int i = 0; i < count; i++)
		sum += values[i];
	return sum;
}

static inline double asleep_ns(const double *part_ns)
{
	return part_ns[PART_BLOCKED] + part_ns[PART_WAKING];
}

/* A thread that is busy for less of its life than this share of the busiest one's is a helper. */
#define WORKING_SHARE 0.25
