/*
 * A thread that has sent marks, and the legs that it is on. A leg is its way to the next arrival.
 * It can be on several at once: inside an OpenMP region, inside the span between two collectives,
 * inside a step that the program marked.
 */
#pragma once

#include "steps/sink.h"

/* Innermost first. To a leg, waits of the levels inside it are a part of the work. */
enum level {
	LEVEL_NAMED, /* first, since to a named step every wait is a wait */
	LEVEL_OPENMP,
	LEVEL_PTHREAD,
	LEVEL_SYMBOL,
	LEVEL_MPI,
	LEVEL_CALL, /* from one of a rank's calls to the next, so no wait is of this level */
	LEVEL_COUNT,
	NOT_WAITING = -1,
};

struct leg {
	uint32_t generation; /* in which it began; 0 if there is no leg */
	int64_t start_ns;
	int64_t serial_ns; /* just before it, while a master worked alone */
	int64_t part_ns[PART_COUNT];
	bool waited;
	struct other_task preempted_by;
	int64_t preempted_ns;
	uint32_t interrupt;
	int64_t interrupt_ns;
	struct counted_work counted;
};

void leg_add(struct leg *into, const struct leg *from);

/* Where in the program a call was made. */
struct call_site {
	uint64_t address; /* to which it returns */
	uint32_t depth;
	uint32_t script_place;
};

static inline struct call_site call_site_of(const struct mark_record *mark)
{
	return (struct call_site){ .address = mark->address,
				   .depth = mark->depth,
				   .script_place = mark->script_place };
}

static inline uint32_t call_place(struct call_site site)
{
	return CALL_PLACE(site.address, site.script_place);
}

struct worker {
	int64_t id;
	uint32_t pid;
	uint32_t cpu;
	int64_t marked_ns;
	int64_t total_ns[PART_COUNT]; /* this and the next: at its last mark */
	struct work_counts total_work;
	enum level waiting;
	struct leg legs[LEVEL_COUNT];
	struct leg lag; /* what held it up between a release and its last mark */

	/* For barriers.c */
	struct meeting *meeting; /* that it has arrived at, and that is not over */
	int64_t released_ns;	 /* when its last meeting ended, if it has not departed yet */
	uint32_t released_generation;
	bool departure_unseen;
	bool calls_symbol;
	int64_t mpi_job;

	/* For regions.c */
	struct region *region;
	int64_t joined_ns; /* when the last region that it forked ended */
	uint32_t joined_generation;

	/* For iterations.c */
	struct rank *rank;

	/* For named.c */
	struct named_steps *team;
	struct named_step *step;
	bool arrived;
	bool marks_steps;
	bool repeated;
	int64_t steps_in_generation;
	int64_t number;
	int64_t last_given;
	int64_t number_offset;
};

/* A leg that has ended. */
struct arrival {
	uint32_t worker;
	uint32_t pid;
	uint32_t cpu;
	struct call_site site;
	int64_t time_ns;
	int64_t end_ns; /* of its own step, where each worker's ends at another time; else 0 */
	struct leg leg;
};

/*
 * Adds the time since its last mark to the worker's legs. If that was a wait, only the time after
 * `released_ns` in which the worker was kept off its CPU counts: the rest is waiting, spun or not.
 */
void worker_advance(struct worker *worker, const struct mark_record *mark, int64_t released_ns);

/* The new leg includes the lag, so that a worker who gets away late also arrives late. */
void worker_begin_leg(struct worker *worker, enum level level, int64_t start_ns,
		      uint32_t generation);

struct arrival worker_arrival(const struct worker *worker, enum level level, struct call_site site);
