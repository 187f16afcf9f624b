/*
 * The account of time: which threads are the job's workers, over which stretch of the run, and
 * where each one's time went. The detectors read it; diagnosis->efficiency is its sum.
 *
 * The kernel's times are exact, and samples split them by what the thread was doing. Where there
 * are steps, they say how long each worker waited. It follows the filters of steps and of time.
 * Those of threads, CPUs and the path only choose samples, so it ignores them.
 */
#pragma once

#include "summary/analysis.h"

/* On one host's clock. */
struct span {
	int64_t from_ns, until_ns;
};

static inline int64_t span_ns(struct span span)
{
	return span.until_ns > span.from_ns ? span.until_ns - span.from_ns : 0;
}

static inline struct span span_overlap(struct span a, struct span b)
{
	return (struct span){ MAX(a.from_ns, b.from_ns), MIN(a.until_ns, b.until_ns) };
}

/* One thread in the stretch. Its useful and lost time add up to its life there. */
struct thread_account {
	const struct job_thread *thread;
	bool in_program; /* false for a runtime's own threads, and for unrelated programs */
	bool is_creator; /* it started other threads or processes */
	bool is_piped;	 /* it feeds another of the job's processes, or is fed by one */
	bool is_worker;
	bool has_place; /* false for a worker that only runs while the others wait for it */
	struct span life;
	uint32_t core; /* where most of its samples fell */
	double useful_ns;
	double lost_ns[LOSS_COUNT];
	double spun_ns[LOSS_COUNT]; /* how much of each loss it spent on a CPU */
	double part_ns[PART_COUNT]; /* the same life as the kernel divides it */
	double preempted_by_job_ns; /* of part_ns[PART_PREEMPTED], by the target's own threads */
	bool sleep_seen;	    /* samples tell why it slept */
	int64_t samples;	    /* on the CPU */
};

struct account {
	struct span *stretches;	  /* by host: the steady part of the run */
	GArray *threads;	  /* of struct thread_account, by index in the job */
	GPtrArray *workers;	  /* those that are workers, most useful first */
	GArray *crowds;		  /* of struct crowd; see crowds.h */
	struct lock_waits *locks; /* or NULL; see lock_waits.h */
	bool sees_spinning;	  /* false for format 1, whose samples tell only of barriers */
	bool by_steps;		  /* the steps cover the stretch, and gave the waiting */

	/*
	 * How many work side by side. Where threads come and go, that is fewer than `workers`.
	 * diagnosis->efficiency.cpus is how many of them the hosts can run at once.
	 */
	int64_t places;
};

static inline struct thread_account *account_of(const struct account *account, uint32_t index)
{
	return &g_array_index(account->threads, struct thread_account, index);
}

/* The share of its life in which it worked, or would have if it had been let. */
static inline double demand_of(const struct thread_account *thread)
{
	return ratio(thread->useful_ns + thread->lost_ns[LOSS_PREEMPTED] +
			     thread->lost_ns[LOSS_THROTTLED] + thread->spun_ns[LOSS_COMMUNICATION] +
			     thread->lost_ns[LOSS_LOCK] + thread->lost_ns[LOSS_GC] +
			     thread->lost_ns[LOSS_GIL] + thread->lost_ns[LOSS_ACCELERATOR],
		     (double)span_ns(thread->life));
}

/* For a single sample, not a sum: whether it is a worker's, and in the stretch. */
static inline bool account_covers(const struct account *account, const struct sample *sample)
{
	struct span stretch = account->stretches[sample->thread->host];

	return account_of(account, sample->thread->index)->is_worker &&
	       sample->row.time_ns >= stretch.from_ns && sample->row.time_ns < stretch.until_ns;
}

/* Like sums_scan(), but `selected` says whether the samples are in the stretch. */
void account_scan_sums(struct analysis *analysis, visit_sample *visit, void *context);

/* Sets analysis->account and the diagnosis's `efficiency`. It needs the summary of the steps. */
void draw_up_account(struct analysis *analysis);
void account_destroy(struct account *account);

/* Sets the diagnosis's `blocking` from the account. */
void find_blocking(struct analysis *analysis);
