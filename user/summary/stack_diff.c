#include "summary/stack_diff.h"

#include <string.h>

#define MAX_FUNCTIONS 5

/* A function is the late worker's own if the others spend under this share as much time in it. */
#define HARDLY 0.2
#define MIN_OWN_SAMPLES 3

/* What nearly all of a thread's stacks begin with, such as main(), says nothing of its lateness. */
#define NEARLY_ALL 0.9

/* Of the largest excess; smaller ones are noise. */
#define MIN_LISTED_SHARE 0.15

struct counts {
	double late; /* in the state in question */
	double late_any;
	double usual;
	double usual_any;
};

struct stack_counts {
	int64_t node;
	struct counts counts;
};

struct function {
	int64_t name; /* the pointer: equal names share one */
	const char *text;
	struct counts within;
	struct counts self;
	int64_t last_leaf;
	guint depth;	   /* the least at which it was seen */
	bool above_shared; /* on the way from the root to the first function that both sides run */
	double under_own;  /* late samples in it that one of the late side's own functions led to */
	double excess;
};

void stack_diff_init(struct stack_diff *diff, enum thread_state state)
{
	*diff = (struct stack_diff){ state, .stacks = keyed_table(g_free) };
}

void stack_diff_clear(struct stack_diff *diff)
{
	g_clear_pointer(&diff->stacks, g_hash_table_unref);
}

void stack_diff_add(struct stack_diff *diff, const struct sample *sample, bool late)
{
	struct stack_counts *stack = keyed_get(diff->stacks, sample->node, sizeof(*stack));
	struct counts *counts = &stack->counts;

	*(late ? &counts->late_any : &counts->usual_any) += sample->row.weight;
	if (sample->row.state == diff->state && !sample_spins(&sample->row))
		*(late ? &counts->late : &counts->usual) += sample->row.weight;
}

static void add_counts(struct counts *into, const struct counts *from)
{
	into->late += from->late;
	into->late_any += from->late_any;
	into->usual += from->usual;
	into->usual_any += from->usual_any;
}

/* The stack's user functions, leaf first. The kernel's work is charged to the code that asked. */
static void list_functions(GHashTable *functions, const struct calltree *tree, uint32_t node,
			   GPtrArray *path)
{
	guint own_length = 0;

	g_ptr_array_set_size(path, 0);
	for (; frame_is_code(calltree_frame(tree, node)); node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);

		if (frame->kind == FRAME_KERNEL)
			continue;
		struct function *function =
			keyed_get(functions, (intptr_t)frame->name, sizeof(*function));

		function->text = frame->name;
		g_ptr_array_add(path, function);
		if (!frame_is_in_c_library(frame) && !g_str_equal(frame->name, "_start"))
			own_length = path->len;
	}
	/* How a thread was started differs between the main one and the others, and means nothing.
	 */
	g_ptr_array_set_size(path, (int)own_length);
}

static void count_stack(const struct stack_counts *stack, const GPtrArray *path)
{
	for (guint i = 0; i < path->len; i++) {
		struct function *function = path->pdata[i];

		if (i == 0)
			add_counts(&function->self, &stack->counts);
		if (function->last_leaf != stack->node)
			add_counts(&function->within, &stack->counts);
		function->last_leaf = stack->node;
		function->depth = MIN(function->depth - 1, path->len - i - 1) + 1;
	}
}

struct comparison {
	GHashTable *functions;
	double scale; /* makes the usual side stand for as many steps as the late one */
	double late_any;
};

static bool is_shared(const struct comparison *comparison, const struct function *function)
{
	return function->within.usual_any * comparison->scale > HARDLY * function->within.late_any;
}

static bool is_own(const struct comparison *comparison, const struct function *function)
{
	return !is_shared(comparison, function) && function->within.late >= MIN_OWN_SAMPLES &&
	       !(function->above_shared &&
		 function->within.late_any >= NEARLY_ALL * comparison->late_any);
}

static void mark_above_shared(const struct comparison *comparison, const GPtrArray *path)
{
	guint outermost = path->len;

	while (outermost && !is_shared(comparison, path->pdata[outermost - 1]))
		outermost--;
	for (guint i = outermost; outermost && i < path->len; i++)
		((struct function *)path->pdata[i])->above_shared = true;
}

static int by_excess(const void *first, const void *second)
{
	const struct function *a = first, *b = second;

	if (a->excess != b->excess)
		return COMPARE(b->excess, a->excess);
	return a->depth != b->depth ? COMPARE(a->depth, b->depth) : strcmp(a->text, b->text);
}

/* Its own functions count with all that they call. A shared one counts only its own extra time. */
static void list_largest(const struct comparison *comparison, struct diagnosis *diagnosis,
			 GArray *names)
{
	table_each(struct function, function, comparison->functions) {
		const struct counts *counts =
			is_own(comparison, function) ? &function->within : &function->self;

		function->excess = counts->late - counts->usual * comparison->scale;
		if (counts == &function->self)
			function->excess -= function->under_own;
	}
	g_autoptr(GList) sorted =
		g_list_sort(g_hash_table_get_values(comparison->functions), by_excess);

	for (GList *item = sorted; item && names->len < MAX_FUNCTIONS; item = item->next) {
		const struct function *function = item->data, *largest = sorted->data;
		const char *name = diagnosis_text(diagnosis, function->text);

		if (function->excess >= MAX(MIN_LISTED_SHARE * largest->excess, 1))
			g_array_append_val(names, name);
	}
}

void stack_diff_functions(struct stack_diff *diff, const struct calltree *tree,
			  struct diagnosis *diagnosis, GArray *names)
{
	g_autoptr(GHashTable) functions = keyed_table(g_free);
	g_autoptr(GPtrArray) path = g_ptr_array_new();
	struct comparison comparison = { functions, .scale = ratio((double)diff->late_shares,
								   (double)diff->usual_shares) };

	table_each(struct stack_counts, stack, diff->stacks) {
		list_functions(functions, tree, stack->node, path);
		count_stack(stack, path);
		comparison.late_any += stack->counts.late_any;
		diff->samples += (int64_t)stack->counts.late;
	}
	table_each(struct stack_counts, stack, diff->stacks) {
		list_functions(functions, tree, stack->node, path);
		if (stack->counts.late_any > 0)
			mark_above_shared(&comparison, path);
	}
	table_each(struct stack_counts, stack, diff->stacks) {
		bool own = false;

		list_functions(functions, tree, stack->node, path);
		for (guint i = 0; i < path->len; i++)
			own |= is_own(&comparison, path->pdata[i]);
		if (!own)
			continue;
		diff->own_samples += (int64_t)stack->counts.late;
		((struct function *)path->pdata[0])->under_own += stack->counts.late;
	}
	list_largest(&comparison, diagnosis, names);
}

void stack_diff_stack(const struct stack_diff *diff, const struct calltree *tree,
		      struct diagnosis *diagnosis, GArray *names)
{
	struct stack_counts most = { ROOT_NODE, { 0 } };

	table_each(struct stack_counts, stack, diff->stacks)
		if (stack->counts.late > most.counts.late ||
		    (stack->counts.late == most.counts.late && stack->node < most.node))
			most = *stack;
	for (uint32_t node = most.node; frame_is_code(calltree_frame(tree, node));
	     node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);
		g_autofree char *marked =
			g_strconcat(frame->name, frame->kind == FRAME_KERNEL ? "_[k]" : "", NULL);
		const char *name = diagnosis_text(diagnosis, marked);

		g_array_prepend_val(names, name);
	}
}
