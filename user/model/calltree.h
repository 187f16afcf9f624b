/* All of a job's stacks as one tree, in which equal stacks are one node. */
#pragma once

#include <string.h>

#include "base/frame.h"
#include "model/job.h"

#define ROOT_NODE 0

struct node {
	uint32_t parent; /* always lower than the node's own index */
	uint32_t frame;
};

struct calltree {
	GArray *frames; /* of struct frame. Equal names are one pointer, and no text is NULL. */
	GArray *nodes;
	GHashTable *nodes_by_stack;
};

/* The job owns it. */
const struct calltree *job_calltree(struct job *job);

/* ROOT_NODE if the recording has no such stack. */
uint32_t calltree_node(const struct calltree *tree, uint32_t host, uint32_t stack);

static inline uint32_t calltree_parent(const struct calltree *tree, uint32_t node)
{
	return g_array_index(tree->nodes, struct node, node).parent;
}

static inline const struct frame *calltree_frame(const struct calltree *tree, uint32_t node)
{
	return &g_array_index(tree->frames, struct frame,
			      g_array_index(tree->nodes, struct node, node).frame);
}

/* As opposed to a thread's name, or a note. */
static inline bool frame_is_code(const struct frame *frame)
{
	return frame->kind != FRAME_THREAD && frame->kind != FRAME_NOTE;
}

static inline bool frame_is_in_c_library(const struct frame *frame)
{
	return strstr(frame->module, "/libc.so") || strstr(frame->module, "/ld-musl");
}
