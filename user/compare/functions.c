/* Finds the functions whose own time changed, or the callers that made a helper's time change. */
#include <math.h>
#include <string.h>

#include "compare/parts.h"

/* A helper is cleared by its unchanged calls only if they have this share of its samples. */
#define CLEARING_SHARE 0.25

/* A tree of two levels: the functions in which samples end, and below each its callers. */
struct leaves {
	struct comparison *comparison;
	const struct stretches *cuts;
	struct flame *tree;
	GArray *tallies; /* by node */
};

/* The calls of one function, parted by whether they changed. */
struct calls {
	GArray *changed; /* of struct function_change; NULL if there are none */
	struct tally_by_stretch unchanged;
	int64_t unchanged_samples[SIDES];
};

static struct tally_by_stretch *tally_at(const GArray *tallies, uint32_t index)
{
	return &g_array_index(tallies, struct tally_by_stretch, index);
}

static void add_stack(struct leaves *leaves, const struct flame_node *node,
		      const struct tally_by_stretch *tally)
{
	struct flame *tree = leaves->tree;
	struct flame_node *leaf = flame_child(tree, flame_node(tree, ROOT_NODE), &node->frame);
	struct flame_node *caller = flame_child(
		tree, leaf, &flame_node(leaves->comparison->flame, node->parent)->frame);

	caller->self[BEFORE] += node->self[BEFORE];
	caller->self[AFTER] += node->self[AFTER];
	g_array_set_size(leaves->tallies, tree->nodes->len);
	tally_add(tally_at(leaves->tallies, leaf->index), tally);
	tally_add(tally_at(leaves->tallies, caller->index), tally);
}

static struct function_change judge_node(const struct leaves *leaves, const struct flame_node *node)
{
	return (struct function_change){
		.frame = node->frame,
		.callee = node->parent == ROOT_NODE
				  ? NULL
				  : flame_node(leaves->tree, node->parent)->frame.name,
		.self = judge_tally(leaves->comparison, leaves->cuts,
				    tally_at(leaves->tallies, node->index),
				    leaves->tree->nodes->len),
		.samples = { node->total[BEFORE], node->total[AFTER] }
	};
}

static void judge_caller(const struct leaves *leaves, const struct flame_node *caller,
			 struct calls *calls)
{
	struct function_change change = judge_node(leaves, caller);

	if (change.self.change && frame_is_code(&caller->frame)) {
		calls->changed = calls->changed ?: array_of(struct function_change);
		g_array_append_val(calls->changed, change);
		return;
	}
	tally_add(&calls->unchanged, tally_at(leaves->tallies, caller->index));
	for (int side = 0; side < SIDES; side++)
		calls->unchanged_samples[side] += caller->total[side];
}

static bool lies_with_callers(const struct leaves *leaves, const struct flame_node *leaf,
			      const struct calls *calls)
{
	double share = 0;

	for (int side = 0; side < SIDES; side++)
		share = MAX(share, ratio((double)calls->unchanged_samples[side],
					 (double)leaf->total[side]));
	return calls->changed && share >= CLEARING_SHARE &&
	       !judge_tally(leaves->comparison, leaves->cuts, &calls->unchanged, 1).change;
}

static void judge_leaf(const struct leaves *leaves, const struct flame_node *leaf,
		       const struct calls *calls)
{
	GArray *functions = leaves->comparison->functions;
	struct function_change change = judge_node(leaves, leaf);

	leaves->comparison->functions_compared++;
	if (calls->changed && calls->changed->len == 1 && calls->unchanged_samples[AFTER] &&
	    !judge_tally(leaves->comparison, leaves->cuts, &calls->unchanged, 1).change)
		change.caller = g_array_index(calls->changed, struct function_change, 0).frame.name;
	if (lies_with_callers(leaves, leaf, calls))
		g_array_append_vals(functions, calls->changed->data, calls->changed->len);
	else if (change.self.change)
		g_array_append_val(functions, change);
}

static int by_largest_change(const void *first, const void *second)
{
	const struct function_change *a = first, *b = second;
	double a_ns = fabs(measure_growth_ns(&a->self)), b_ns = fabs(measure_growth_ns(&b->self));

	return a_ns != b_ns ? COMPARE(b_ns, a_ns) : strcmp(a->frame.name, b->frame.name);
}

void compare_functions(struct comparison *comparison, const struct stretches cuts[SIDES],
		       const GArray *tallies)
{
	g_autoptr(flame_t) tree = flame_create();
	g_autoptr(GArray) sums = array_of(struct tally_by_stretch);
	struct leaves leaves = { comparison, cuts, tree, sums };

	for (uint32_t index = 0; index < tallies->len; index++) {
		const struct flame_node *node = flame_node(comparison->flame, index);

		if (frame_is_code(&node->frame) && (node->self[BEFORE] || node->self[AFTER]))
			add_stack(&leaves, node, tally_at(tallies, index));
	}
	flame_sum(tree);
	g_autofree struct calls *calls = g_new0(struct calls, tree->nodes->len);

	/* Backwards, so that a function comes after all its callers. */
	for (uint32_t index = tree->nodes->len - 1; index > ROOT_NODE; index--) {
		const struct flame_node *node = flame_node(tree, index);

		if (node->parent == ROOT_NODE)
			judge_leaf(&leaves, node, &calls[index]);
		else
			judge_caller(&leaves, node, &calls[node->parent]);
		g_clear_pointer(&calls[index].changed, g_array_unref);
	}
	g_array_sort(comparison->functions, by_largest_change);
}
