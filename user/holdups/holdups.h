/*
 * What ran while the other workers waited. It needs no barrier that we know: only the account, and
 * each sample's company, that is, how many others were at work at its instant.
 *
 *   company.c  reads the samples of work, each with its company
 *   code.c     lists their functions, and names those to change; origin.c says whose each is
 *   split.c    finds the functions that set some samples apart from the rest
 *   busiest.c  finds the threads that work more than their peers
 *   saving.c   says how much time some samples cost the job
 *   stage.c, serial.c, serial_steps.c and late.c each look for one kind of holdup
 *
 * docs/findings.md gives the rules and their reasons.
 */
#pragma once

#include "summary/analysis.h"

/* Of the time. Some serial work is part of any healthy job. */
#define MUCH_SERIAL 0.15

/* Some work that the rest of the job waits for. */
struct holdup {
	enum finding_kind kind; /* FINDING_STRAGGLER, FINDING_STAGE or FINDING_SERIAL */
	enum evidence evidence;
	struct place place; /* who did most of it */
	int64_t threads;    /* how many do it side by side */
	int64_t samples;
	bool rotates;	  /* no one thread does most of it */
	bool asleep;	  /* it is mostly sleep */
	bool own_code;	  /* the others hardly run its functions */
	bool one_cpu;	  /* it stayed on one */
	bool unconfirmed; /* its code was chosen for taking as long as the others wait */
	GArray *functions;
	double saving, shared_saving;

	/* Of a stage: how much of the time it works, and the next slowest does. */
	double busy, next_busy;

	GArray *waiters; /* as in struct finding: the other stages, or its own thread if asleep */
};

/* Sets analysis->holdups, and books the serial sections in the account. It needs the account. */
void find_holdups(struct analysis *analysis);

/* NULL if there is none of that kind. */
static inline const struct holdup *holdup_of(const struct analysis *analysis,
					     enum finding_kind kind)
{
	array_each(struct holdup, holdup, analysis->holdups)
		if (holdup->kind == kind)
			return holdup;
	return NULL;
}
