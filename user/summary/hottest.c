#include "summary/hottest.h"

#include <string.h>

#define MAX_FUNCTIONS 50

struct counted {
	int64_t name; /* the pointer: equal names share one */
	struct function_summary summary;
	uint32_t last_leaf;
	GHashTable *calls; /* of struct counted, for a function that waited in any */
};

static void destroy_counted(void *counted)
{
	g_clear_pointer(&((struct counted *)counted)->calls, g_hash_table_unref);
	g_free(counted);
}

static int by_self(const void *first, const void *second)
{
	const struct function_summary *a = first, *b = second;

	return a->self != b->self ? COMPARE(b->self, a->self) : strcmp(a->name, b->name);
}

static struct counted *counted_as(GHashTable *table, const char *name, const char *module)
{
	struct counted *counted = keyed_get(table, (intptr_t)name, sizeof(*counted));

	counted->summary.name = name;
	counted->summary.module = counted->summary.module ? counted->summary.module : module;
	return counted;
}

static void count_stack(GHashTable *functions, const struct calltree *tree, uint32_t leaf,
			int64_t count)
{
	for (uint32_t node = leaf; frame_is_code(calltree_frame(tree, node));
	     node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);
		struct counted *function = counted_as(functions, frame->name, frame->module);

		function->summary.self += node == leaf ? count : 0;
		function->summary.total += function->last_leaf == leaf ? 0 : count; /* recursion */
		function->last_leaf = leaf;
	}
}

static GArray *hottest_first(GHashTable *table)
{
	GArray *sorted = array_of(struct function_summary);

	table_each(struct counted, counted, table)
		if (counted->summary.self)
			g_array_append_val(sorted, counted->summary);
	g_array_sort(sorted, by_self);
	g_array_set_size(sorted, MIN(sorted->len, MAX_FUNCTIONS));
	return sorted;
}

static void list_functions(struct diagnosis *diagnosis, GHashTable *functions, GArray *list)
{
	g_autoptr(GArray) hottest = hottest_first(functions);

	array_each(struct function_summary, function, hottest) {
		function->name = diagnosis_text(diagnosis, function->name);
		function->module = diagnosis_text(diagnosis, function->module);
		function->call = diagnosis_text(diagnosis, function->call);
		g_array_append_vals(list, function, 1);
	}
}

uint32_t waiting_caller(const struct calltree *tree, uint32_t leaf, const char **call)
{
	*call = NULL;
	for (uint32_t node = leaf; frame_is_code(calltree_frame(tree, node));
	     node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);

		if (frame->kind != FRAME_KERNEL && !frame_is_in_c_library(frame))
			return node;
		*call = frame->kind == FRAME_KERNEL ? NULL : frame->name;
	}
	*call = NULL;
	return leaf;
}

static void count_call(GHashTable *functions, const struct frame *caller, const char *call,
		       int64_t count)
{
	struct counted *function = counted_as(functions, caller->name, caller->module);

	if (!function->calls)
		function->calls = keyed_table(g_free);
	counted_as(function->calls, call, NULL)->summary.self += count;
}

static void name_main_call(struct counted *function)
{
	table_each(struct counted, call, function->calls)
		if (2 * call->summary.self > function->summary.self)
			function->summary.call = call->summary.name;
}

void find_longest_waits(struct diagnosis *diagnosis, const struct calltree *tree,
			const int64_t *node_counts, GArray *list)
{
	g_autoptr(GHashTable) functions = keyed_table(destroy_counted);
	g_autofree int64_t *caller_counts = g_new0(int64_t, tree->nodes->len);

	for (uint32_t node = 0; node < tree->nodes->len; node++) {
		if (!node_counts[node])
			continue;
		const char *call;
		uint32_t caller = waiting_caller(tree, node, &call);

		caller_counts[caller] += node_counts[node];
		if (call)
			count_call(functions, calltree_frame(tree, caller), call,
				   node_counts[node]);
	}
	for (uint32_t node = 0; node < tree->nodes->len; node++)
		if (caller_counts[node])
			count_stack(functions, tree, node, caller_counts[node]);
	table_each(struct counted, function, functions)
		if (function->calls)
			name_main_call(function);
	list_functions(diagnosis, functions, list);
}

void find_hottest(struct diagnosis *diagnosis, const struct calltree *tree,
		  const int64_t *node_counts, const int64_t *waiting_counts)
{
	g_autoptr(GHashTable) functions = keyed_table(g_free);

	for (uint32_t node = 0; node < tree->nodes->len; node++) {
		const struct frame *leaf = calltree_frame(tree, node);

		if (!node_counts[node])
			continue;
		count_stack(functions, tree, node, node_counts[node]);
		if (frame_is_code(leaf))
			counted_as(functions, leaf->name, leaf->module)->summary.waiting +=
				waiting_counts[node];
	}
	list_functions(diagnosis, functions, diagnosis->functions);
}
