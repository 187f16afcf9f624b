/*
 * The samples behind each cell of a heat map, in a bounded size. To fit, neighbouring columns share
 * their samples, and rare stacks are cut short. No sample is dropped.
 */
#pragma once

#include "base/frame.h"
#include "report/heatmap.h"

/* Node 0 is the root, and has no frame. */
struct heat_node {
	uint32_t parent; /* lower than the node's own index */
	const struct frame *frame;
};

struct heat_count {
	uint32_t lane; /* one past the map's last for samples that are in none */
	int group;     /* by its first column; or NO_COLUMN */
	uint32_t node;
	int64_t count;
};

struct heat_stacks {
	GArray *nodes;
	GArray *counts[LANE_KINDS]; /* by lane */
	GArray *groups[LANE_KINDS]; /* of int: for each column, the first that shares its samples */
	int64_t rare_below; /* calls with fewer samples are replaced by `[rare]`; 0 if none are */
};

struct heat_stacks *heat_stacks_create(struct job *job, const struct selection *selection,
				       const struct heatmap *map);
void heat_stacks_destroy(struct heat_stacks *stacks);
typedef struct heat_stacks heat_stacks_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(heat_stacks_t, heat_stacks_destroy)
