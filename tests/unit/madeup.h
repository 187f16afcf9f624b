/* Made-up jobs with known faults, and their recordings. The same options give the same job. */
#pragma once

#include "recording/rows.h"

#define MADEUP_FAULTS 2
#define MADEUP_FIRST_TID 1000 /* worker n has this tid plus n */
#define MADEUP_OTHER_TASK "backup"
#define MADEUP_INTERRUPT "eth0"

/* Each comes on top of the jitter. */
enum noise {
	NOISE_INDEPENDENT, /* nothing more */
	NOISE_ROTATING,	   /* in each step one worker, drawn afresh, takes half as long again */
	NOISE_DRIFTING,	   /* each worker's speed wanders slowly, as an AR(1) process */
	NOISE_HEAVY, /* likewise, and the jitter has the tails of a t with 3 degrees of freedom */
	NOISE_LINGERING, /* likewise, with normal jitter and a memory of 200 steps instead of 50 */
	NOISE_COUNT,
};

enum fault_place {
	FAULT_ON_WORKER,
	FAULT_ON_CPU, /* numbered through all hosts */
	FAULT_ON_HOST,
	FAULT_ON_ANYONE, /* a worker drawn afresh each time */
	FAULT_ON_EVERYONE,
};

struct fault {
	double size; /* the time that it adds, as a share of step_ns; 0 for no fault */
	enum fault_place on;
	int who;
	enum part part;
	int every;	      /* it strikes in every Nth round of the sites; 0 for all */
	const char *site;     /* see madeup_site_names; NULL for all */
	const char *function; /* in which it runs or blocks; NULL for the usual code */
};

/* Something else takes each CPU for a while, at random times and independently of the others. */
struct bursts {
	double share;	 /* of a CPU's time; 0 for none */
	enum part part;	 /* steal, or preempted */
	int64_t mean_ns; /* of a burst [5 ms] */
	bool one_cpu;	 /* only `cpu` has them */
	int cpu;
};

/* What is left zero takes the default in brackets. */
struct madeup {
	uint32_t seed;
	int workers;	     /* of all teams and hosts, each on a CPU of its own [4] */
	int steps;	     /* of all teams and sites [400] */
	int64_t step_ns;     /* a worker's usual work in a step [10 ms] */
	int sites;	     /* that a team passes in turn [1] */
	int teams;	     /* among which the workers are divided, in order [1] */
	bool serial_section; /* at the last site, only a team's first worker has work */
	int64_t idle_ns;     /* the others' mean time there, which varies widely [always 2 us] */
	int64_t serial_ns;   /* that it works alone at the start of each step, as in OpenMP */
	bool roaming;	     /* a team's workers swap the CPUs of their host now and then */
	double jitter;	     /* the standard deviation of a worker's work in a step [0.05] */
	enum noise noise;
	int64_t frequency_hz; /* [99] */
	struct fault faults[MADEUP_FAULTS];
	struct bursts bursts;
	bool counted; /* by hardware. A fault on a CPU adds cycles, and any other instructions too.
		       */
	bool steps_unseen; /* the recording has only the samples */
	bool exits; /* the command ends, but its threads leave their CPUs too late to be seen */

	/* Options that differ only from `host` on give the hosts' recordings of one MPI job. */
	int hosts; /* among which the workers are divided, in order [1] */
	int host;
	const char *host_name; /* ["node" and its number] */
	int64_t clock_offset_ns;
};

#define MADEUP_MAX_SITES 4
extern const char *const madeup_site_names[MADEUP_MAX_SITES];

struct madeup madeup_with_defaults(const struct madeup *options);

struct madeup_step {
	struct step_row row; /* its site is an index into madeup_site_names */
	int team;
	int count;
	struct share_row *shares;     /* a thread's id is its worker's number plus one */
	const struct fault **strikes; /* for each share: the last fault that struck it, or NULL */
};

typedef void visit_madeup_step(void *context, const struct madeup_step *step);

/* Plays the whole job, on all its hosts, without writing anything. */
void madeup_play(const struct madeup *options, visit_madeup_step *visit, void *context);

bool madeup_write(const struct madeup *options, const char *path, GError **error);

/* Leaves out shares and samples, for those who take the shares from madeup_play(). */
bool madeup_write_outline(const struct madeup *options, const char *path, GError **error);
