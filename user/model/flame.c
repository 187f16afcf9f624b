#include "model/flame.h"

#include <string.h>

/* The part of its source's path that a frame's label shows. */
static const char *file_shown(const struct frame *frame)
{
	const char *slash = strrchr(frame->source, '/');

	if (!frame_shows_source(frame))
		return "";
	return slash ? slash + 1 : frame->source;
}

static guint hash_node(const void *pointer)
{
	const struct flame_node *node = pointer;

	return g_str_hash(node->frame.name) + node->parent * 0x9e3779b1U + (guint)node->frame.line;
}

static gboolean nodes_are_equal(const void *first, const void *second)
{
	const struct flame_node *a = first, *b = second;

	return a->parent == b->parent && a->frame.kind == b->frame.kind &&
	       a->frame.line == b->frame.line && g_str_equal(a->frame.name, b->frame.name) &&
	       g_str_equal(file_shown(&a->frame), file_shown(&b->frame));
}

struct flame *flame_create(void)
{
	struct flame *flame = g_new0(struct flame, 1);
	struct flame_node root = { .frame = { FRAME_NOTE, 0, "all", .module = "", .source = "" } };

	flame->nodes = g_ptr_array_new_with_free_func(g_free);
	flame->children = g_hash_table_new(hash_node, nodes_are_equal);
	g_ptr_array_add(flame->nodes, g_memdup2(&root, sizeof(root)));
	return flame;
}

void flame_destroy(struct flame *flame)
{
	g_hash_table_unref(flame->children);
	g_ptr_array_unref(flame->nodes);
	g_free(flame);
}

struct flame_node *flame_child(struct flame *flame, const struct flame_node *parent,
			       const struct frame *frame)
{
	struct flame_node key = { *frame, flame->nodes->len, parent->index,
				  .depth = parent->depth + 1 };
	struct flame_node *node = g_hash_table_lookup(flame->children, &key);

	if (!node) {
		node = g_memdup2(&key, sizeof(key));
		g_ptr_array_add(flame->nodes, node);
		g_hash_table_add(flame->children, node);
	}
	return node;
}

void flame_sum(struct flame *flame)
{
	for (uint32_t index = flame->nodes->len; index-- > 0;) {
		struct flame_node *node = flame_node(flame, index);

		for (int side = 0; side < SIDES; side++) {
			node->total[side] += node->self[side];
			if (index != ROOT_NODE)
				flame_node(flame, node->parent)->total[side] += node->total[side];
		}
	}
}

struct flame *flame_of_job(struct job *job, const struct selection *selection, unsigned roots)
{
	g_autoptr(profile_t) profile = profile_create(job, selection, roots);
	g_autoptr(GArray) frames = array_of(struct frame);
	struct flame *flame = flame_create();

	array_each(struct profile_row, row, profile->rows) {
		struct flame_node *node = flame_node(flame, ROOT_NODE);

		profile_frames(profile, row, roots, frames);
		array_each(struct frame, frame, frames)
			node = flame_child(flame, node, frame);
		node->self[AFTER] += row->count;
	}
	flame->sample_ns[AFTER] = ratio(NS_PER_S, (double)job_run(job, 0)->frequency_hz);
	flame_sum(flame);
	return flame;
}
