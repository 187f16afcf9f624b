/* The samples of a job's work, each with how many other threads were at work at its instant. */
#pragma once

#include "account/account.h"

/* A sample on another thread's CPU, just before a sample or just after it. */
struct neighbour {
	float gap_rounds; /* 0 if there is none */
	bool spins;
};

/* A sample in which a thread did not wait for another: it ran, or slept of its own accord. */
struct work {
	uint32_t thread; /* its index in the job */
	uint32_t node;
	uint32_t core;
	uint32_t awake;	 /* the other threads that ran or were ready to, spinners too */
	uint32_t asleep; /* those in a sleep of their own */
	float share; /* of the stretch that it stands for, with the time that it was preempted */
	float when;  /* from 0 to 1 in the stretch */
	struct neighbour neighbours[2];
	bool sleeps;
	bool critical;
};

enum awake_threads {
	AWAKE_WORK, /* so a sample's company is exact */
	AWAKE_SPIN, /* likewise, as the work is sleep */
	AWAKE_UNSURE,
};

struct company {
	struct analysis *analysis;
	GArray *works;
	GArray *waits; /* of struct work, with no company: samples of workers that wait */
	enum awake_threads awake;
	int64_t width;	    /* how many work side by side at the usual peak */
	int64_t cpus;	    /* how many of those can get on at once */
	double stretch_ns;  /* of the longest host */
	double waiting;	    /* the time in which workers waited for one another, in stretches */
	double disturbed;   /* the share of their time awake that was taken from them */
	double calibration; /* what the kernel's times say of the idle time, over what samples do */
};

struct company *company_read(struct analysis *analysis);
void company_destroy(struct company *company);
typedef struct company company_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(company_t, company_destroy)

static inline bool company_is_exact(const struct company *company)
{
	return company->awake != AWAKE_UNSURE;
}

/* On too few CPUs they wait for a CPU, not for late work. */
static inline bool spinners_take_turns(const struct company *company)
{
	return !company_is_exact(company) && company->width > company->cpus;
}

/* How many were at work, itself included. Unless the company is exact, it is the most there were.
 */
static inline int64_t level_of(const struct company *company, const struct work *work)
{
	return 1 + (int64_t)work->asleep + (company->awake == AWAKE_SPIN ? 0 : work->awake);
}

static inline struct work *work_at(const struct company *company, guint index)
{
	return &g_array_index(company->works, struct work, index);
}

/* The share of the job's time in which anyone was at work. The company must be exact. */
double share_at_work(const struct company *company, int64_t least_level);

bool works_side_by_side(const struct company *company);

/* Its time at work, on a CPU or asleep; and the same with what was taken from it meanwhile. */
double own_work_of(const struct thread_account *thread);
double demand_for(const struct thread_account *thread);

/* Whether asleep or spinning. */
static inline double waiting_of(const struct thread_account *thread)
{
	return thread->lost_ns[LOSS_WAITING] + thread->lost_ns[LOSS_SERIAL] +
	       thread->lost_ns[LOSS_INPUT];
}
