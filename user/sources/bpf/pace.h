/* How often the threads that are off the CPU are visited: as the job needs, within a budget. */
#pragma once

#include "sources/bpf/programs.h"

struct pace {
	int64_t gap_ns;	     /* between visits, at the least; 0 for no visits */
	double budget_share; /* of a core */
	int64_t savings_ns;  /* CPU time that may be spent ahead of that, so a short run is seen */
};

/* Watches the programs' counters. */
struct pacer {
	const struct programs *programs;
	bool wall;
	int64_t round_ns;
	int64_t checked_ns;
	int64_t workers_blocked_at_ns, threads_blocked_at_ns; /* the last check that saw them */

	/* As of the last check. */
	uint64_t blocked_ns, workers_blocked_ns, sleep_samples;
	int64_t threads_at_rest;
};

struct pacer pacer_begin(const struct programs *programs, bool wall, int64_t round_ns);

/* False if it is too soon. `recording_ns` is about what the new samples cost to record. */
bool pacer_check(struct pacer *pacer, int64_t time_ns, struct pace *pace, int64_t *recording_ns);

struct last_visit {
	int64_t start_ns;
	int64_t cost_ns;
	int64_t debt_ns; /* CPU time that the budget has not made up for yet */
	double stretch;	 /* of the gap after it */
};

/* Notes a visit and its cost. */
void pace_charge(const struct pace *pace, struct last_visit *last, int64_t start_ns,
		 int64_t cost_ns);

int64_t pace_next_ns(const struct pace *pace, const struct last_visit *last);
