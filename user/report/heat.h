/* Who was late when: threads and cores by steps, in a size that does not grow with the run. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/selection.h"
#include "model/step.h"

#define HEATMAP_MAX_COLUMNS 500 /* each keeps two pixels on a laptop's screen */
#define HEATMAP_MAX_LANES 1024
#define NO_COLUMN (-1)

/* The map is made twice, with lanes of KIND_THREAD and of KIND_CPU. */
#define LANE_KINDS 2

/* Sums over some workers' shares of some steps. */
struct heat_times {
	int64_t running_ns, waiting_ns, preempted_ns, blocked_ns;
};

/* One step, or in a long run a few that follow one another. */
struct heat_column {
	int64_t bin; /* of steps_per_column steps, which only a column that is alone divides */
	bool alone;  /* it is one of the slowest steps, and is never merged with others */
	int64_t steps, mean_ns;
	int64_t listed; /* the index of its first entry in the list of steps */
	int64_t shares;
	struct heat_times times;
};

struct heat_step {
	const struct step *step;
	bool slow;
	int64_t holder[LANE_KINDS]; /* who came last, or had the critical path; or NO_VALUE */
	int64_t late_ns;
	int64_t votes; /* by which the holder leads among the samples on the path */
};

struct heat_cell {
	int64_t column, steps;
	int64_t mean_ns, max_ns; /* never negative */
	struct heat_times times;
};

struct heat_lane {
	int64_t who; /* a thread's index in the job, or a core */
	struct place place;
	bool is_bystander;	  /* a thread that the account does not take for a worker */
	int64_t heat_ns, work_ns; /* in all */
	GArray *cells;		  /* of struct heat_cell, in order, where it took part */
};

struct heatmap {
	bool lateness; /* or else time waiting to run, as there is nobody to be later than */
	int64_t steps, steps_per_column, steps_per_entry;
	GArray *columns;
	GArray *listed;	      /* of struct heat_step: every step, or the slowest of every few */
	guint *entry_of_step; /* like the next, for steps that have a column */
	int *column_of_step;  /* by index in the timeline; may be NO_COLUMN */
	GPtrArray *lanes[LANE_KINDS];	    /* of struct heat_lane, by host and number */
	int64_t lanes_left_out[LANE_KINDS]; /* those with the lowest values */
};

static inline struct heat_column *heat_column(const struct heatmap *map, int index)
{
	return &g_array_index(map->columns, struct heat_column, index);
}
