/* Who was late when: threads and cores by steps, in a size that does not grow with the run. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "model/selection.h"

#define HEATMAP_MAX_COLUMNS 500 /* each keeps two pixels on a laptop's screen */
#define HEATMAP_MAX_LANES 1024
#define NO_COLUMN (-1)

/* The map is made twice, with lanes of KIND_THREAD and of KIND_CPU. */
#define LANE_KINDS 2

/* One step, or in a long run a few that follow one another. */
struct heat_column {
	int64_t first, last, steps; /* the first two are step numbers */
	int64_t mean_ns, max_ns;
	int64_t shares;
	int64_t running_ns, waiting_ns, preempted_ns, blocked_ns; /* means over those shares */
};

struct heat_cell {
	int64_t column, steps;
	int64_t mean_ns, max_ns; /* never negative */
};

struct heat_lane {
	int64_t who; /* a thread's index in the job, or a core */
	struct place place;
	int64_t heat_ns, work_ns; /* in all */
	GArray *cells;		  /* of struct heat_cell, in order, where it took part */
};

struct heatmap {
	bool lateness; /* or else time waiting to run, as there is nobody to be later than */
	int64_t steps, steps_per_column;
	GArray *columns;
	int *column_of_step;		    /* by index in the timeline; may be NO_COLUMN */
	GPtrArray *lanes[LANE_KINDS];	    /* of struct heat_lane, by host and number */
	int64_t lanes_left_out[LANE_KINDS]; /* those with the lowest values */
};

/* It has the steps of the diagnosis, and all their workers whatever --tid and --cpu say. */
struct heatmap *heatmap_create(struct job *job, const struct selection *selection,
			       const struct diagnosis *diagnosis);
void heatmap_destroy(struct heatmap *map);
typedef struct heatmap heatmap_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heatmap_t, heatmap_destroy)
