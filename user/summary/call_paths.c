#include "summary/call_paths.h"

#include "model/flame.h"

#define MAX_PATHS 50
#define MAX_FRAMES 32

/* Of all samples. */
#define MIN_SHARE 0.01

/* A path goes on into a callee that has this much of its samples, since that says more. */
#define DOMINANT_SHARE 0.9

/* Merges the threads, and the lines of a function. A path ends where it enters the kernel. */
static struct flame *merge_functions(const struct calltree *tree, const int64_t *node_counts)
{
	struct flame *flame = flame_create();
	g_autofree uint32_t *merged = g_new0(uint32_t, tree->nodes->len);
	g_autofree int64_t *totals = g_memdup2(node_counts, tree->nodes->len * sizeof(*totals));

	for (uint32_t node = tree->nodes->len - 1; node > ROOT_NODE; node--)
		totals[calltree_parent(tree, node)] += totals[node];
	for (uint32_t node = ROOT_NODE + 1; node < tree->nodes->len; node++) {
		struct frame frame = *calltree_frame(tree, node);
		struct flame_node *at = flame_node(flame, merged[calltree_parent(tree, node)]);

		frame.line = 0;
		if (totals[node] && frame_is_code(&frame) && frame.kind != FRAME_KERNEL)
			at = flame_child(flame, at, &frame);
		at->self[AFTER] += node_counts[node];
		merged[node] = at->index;
	}
	flame_sum(flame);
	return flame;
}

static int by_total(const void *first, const void *second)
{
	const struct flame_node *a = *(void *const *)first, *b = *(void *const *)second;

	return COMPARE(b->total[AFTER], a->total[AFTER]) ?: strcmp(a->frame.name, b->frame.name);
}

static void list_path(struct diagnosis *diagnosis, const struct flame *flame,
		      const struct flame_node *end)
{
	struct call_path path = { .frames = diagnosis_array(diagnosis, sizeof(char *)),
				  .depth = end->depth,
				  .self = end->self[AFTER],
				  .total = end->total[AFTER] };

	for (const struct flame_node *node = end; node->depth && path.frames->len < MAX_FRAMES;
	     node = flame_node(flame, node->parent)) {
		const char *name = diagnosis_text(diagnosis, node->frame.name);

		g_array_prepend_val(path.frames, name);
	}
	g_array_append_val(diagnosis->call_paths, path);
}

void find_call_paths(struct diagnosis *diagnosis, const struct calltree *tree,
		     const int64_t *node_counts)
{
	g_autoptr(flame_t) flame = merge_functions(tree, node_counts);
	g_autofree bool *goes_on = g_new0(bool, flame->nodes->len);
	g_autoptr(GPtrArray) ends = g_ptr_array_new();
	double least = MIN_SHARE * (double)flame_node(flame, ROOT_NODE)->total[AFTER];

	/* Backwards, so that a function comes after its callees. */
	for (uint32_t index = flame->nodes->len - 1; index > ROOT_NODE; index--) {
		struct flame_node *node = flame_node(flame, index);
		double total = (double)node->total[AFTER];

		goes_on[node->parent] |=
			total >=
			DOMINANT_SHARE * (double)flame_node(flame, node->parent)->total[AFTER];
		if (!goes_on[index] && total >= least)
			g_ptr_array_add(ends, node);
	}
	g_ptr_array_sort(ends, by_total);
	for (guint i = 0; i < MIN(ends->len, MAX_PATHS); i++)
		list_path(diagnosis, flame, ends->pdata[i]);
}
