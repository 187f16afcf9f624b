/* Stacks merged by how their frames are spelled, so that those of two runs can share a tree. */
#pragma once

#include "model/profile.h"

enum change {
	CHANGE_NONE, /* beyond noise */
	CHANGE_GREW,
	CHANGE_SHRANK,
	CHANGE_COUNT,
};

enum side {
	BEFORE,
	AFTER,
	SIDES,
};

/* A flame of one run has only AFTER. */
struct flame_node {
	struct frame frame;
	uint32_t index;
	uint32_t parent; /* always lower than `index`, but for the root's */
	uint32_t depth;
	enum change change;
	int64_t self[SIDES], total[SIDES]; /* in samples */
};

struct flame {
	GPtrArray *nodes; /* of struct flame_node; the first is the root */
	GHashTable *children;
	double sample_ns[SIDES]; /* the time that a sample stands for */
};

struct flame *flame_create(void);
void flame_destroy(struct flame *flame);
typedef struct flame flame_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(flame_t, flame_destroy)

/* `roots` is a set of enum split. The job must outlive the flame. */
struct flame *flame_of_job(struct job *job, const struct selection *selection, unsigned roots);

/* Adds the node if it is new, without copying the frame's texts. */
struct flame_node *flame_child(struct flame *flame, const struct flame_node *parent,
			       const struct frame *frame);

/* Works out the totals, once all samples have been counted in `self`. */
void flame_sum(struct flame *flame);

static inline struct flame_node *flame_node(const struct flame *flame, uint32_t index)
{
	return flame->nodes->pdata[index];
}

static inline double flame_total_ns(const struct flame *flame, const struct flame_node *node,
				    enum side side)
{
	return (double)node->total[side] * flame->sample_ns[side];
}
