#include "output/flame_layout.h"

#include <string.h>

/* These keep the file to a megabyte or two, which any viewer opens at once. */
#define MAX_BOXES 5000
#define MAX_ROWS 256

/* Numbers within names are in order, so that `[step:10]` follows `[step:9]`. */
static int by_parent_and_name(const void *first, const void *second)
{
	const struct flame_node *a = ((const struct flame_box *)first)->node;
	const struct flame_node *b = ((const struct flame_box *)second)->node;

	if (a->depth != b->depth)
		return COMPARE(a->depth, b->depth);
	if (a->parent != b->parent)
		return COMPARE(a->parent, b->parent);
	return strverscmp(a->frame.name, b->frame.name) ?: COMPARE(a->frame.line, b->frame.line);
}

static int by_width(const void *first, const void *second)
{
	return COMPARE(((const struct flame_box *)second)->width,
		       ((const struct flame_box *)first)->width);
}

/* A box for each node that has samples, with callers before what they call. */
static GArray *all_boxes(const struct flame *flame)
{
	GArray *boxes = array_of(struct flame_box);
	g_autofree double *widths_ns = g_new0(double, flame->nodes->len);

	for (uint32_t index = flame->nodes->len; index-- > 0;) {
		const struct flame_node *node = flame_node(flame, index);

		widths_ns[index] += MAX((double)node->self[BEFORE] * flame->sample_ns[BEFORE],
					(double)node->self[AFTER] * flame->sample_ns[AFTER]);
		if (index != ROOT_NODE)
			widths_ns[node->parent] += widths_ns[index];
	}
	for (uint32_t index = 0; index < flame->nodes->len; index++) {
		struct flame_box box = { flame_node(flame, index),
					 .width = ratio(widths_ns[index], widths_ns[ROOT_NODE]) };

		if (box.width > 0)
			g_array_append_val(boxes, box);
	}
	g_array_sort(boxes, by_parent_and_name);
	return boxes;
}

struct flame_layout flame_lay_out(const struct flame *flame, double min_width)
{
	g_autoptr(GArray) all = all_boxes(flame);
	g_autofree double *free_from = g_new0(double, flame->nodes->len);
	struct flame_layout layout = { .boxes = array_of(struct flame_box) };

	array_each(struct flame_box, box, all) {
		box->left = free_from[box->node->parent];
		free_from[box->node->parent] += box->width;
		free_from[box->node->index] = box->left;
		if (box->width >= min_width && box->node->depth < MAX_ROWS)
			g_array_append_vals(layout.boxes, box, 1);
	}
	/* The sort is stable, so no box is kept without its caller. */
	g_array_sort(layout.boxes, by_width);
	g_array_set_size(layout.boxes, MIN(layout.boxes->len, MAX_BOXES));
	array_each(struct flame_box, box, layout.boxes)
		layout.rows = MAX(layout.rows, box->node->depth + 1);
	layout.left_out = all->len - layout.boxes->len;
	return layout;
}
