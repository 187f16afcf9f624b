/*
 * Made-up jobs that call no barrier that we know, and their recordings. The same options give the
 * same job, and a job without its fault has the same work otherwise.
 *
 * Each thread has a CPU of its own. The main thread starts the workers and waits for them.
 */
#pragma once

#include "recording/rows.h"

#define SHAPED_MAIN_TID 900
#define SHAPED_FIRST_TID 1000 /* worker n has this tid plus n; later threads count on */
#define SHAPED_OTHER_TASK "backup"

enum shape {
	/* In each step the main thread runs `prepare`, and then each worker a `usual_task`. */
	SHAPE_POOL,
	/* Lanes of stages, `stage0` running `work0` and so on, with a short queue between two. */
	SHAPE_CHAIN,
	/* Workers run `usual_task`, and then from `update` take one lock to run `hold_lock`. */
	SHAPE_LOCK,
};

enum waits {
	WAITS_ASLEEP,
	WAITS_SPINNING,
	WAITS_POLLING, /* asleep, but woken by a timer and not by the other thread */
};

enum late_code {
	LATE_CODE_AFTER,   /* `long_task` follows the usual one */
	LATE_CODE_BEFORE,  /* it comes first, so that the usual one runs alone */
	LATE_CODE_INSTEAD, /* `long_task` takes its place */
	LATE_CODE_USUAL,   /* `usual_task` takes longer */
};

/* What is left zero takes the default in brackets. The three faults are shares of step_ns. */
struct shaped {
	uint32_t seed;
	enum shape shape;
	enum waits waits;
	int workers;	 /* [4] */
	int64_t step_ns; /* a worker's usual work in a step, or on an item [4 ms] */
	int steps;	 /* [as many as make 1.5 s of that] */
	double jitter;	 /* the standard deviation of that work [0.03] */
	bool sleeps_for_work;
	bool processes; /* each worker is a process; a chain's are joined by pipes */
	bool transient; /* a pool's threads end with each step */
	bool rotating;	/* the late workers are drawn afresh in each step */
	bool old;	/* its recording has only samples on the CPU, and no path */
	double load;	/* the share of every CPU that another task takes */

	double late;	 /* how much longer the late workers or the slow stage take */
	int late_worker; /* the first of them, or the stage */
	int late_count;	 /* [1] */
	enum late_code late_code;
	int stages;    /* of a chain; they divide the workers [2] */
	double serial; /* of a pool */
	double held;   /* how long each holds the lock */

	int64_t frequency_hz; /* [99] */
};

/* Plays the job without writing anything. */
int64_t shaped_duration_ns(const struct shaped *options);

/* The share of the job's time that the mended one saves. */
static inline double shaped_saving(const struct shaped *job, const struct shaped *mended)
{
	return 1 - (double)shaped_duration_ns(mended) / (double)shaped_duration_ns(job);
}

bool shaped_write(const struct shaped *options, const char *path, GError **error);
