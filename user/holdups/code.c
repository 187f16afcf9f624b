#include "holdups/code.h"

#include "holdups/origin.h"

/* A function belongs to the chosen works if they hold this share of its time. */
#define EXCLUSIVE 0.8

/* Of the chosen works' time. A function with less is noise, and cannot be told to be theirs. */
#define MIN_LISTED_SHARE 0.08

/* Where no function has this share of it, the caller that has most of it says more. */
#define SCATTERED 0.25
#define MOST 0.67

#define MAX_FUNCTIONS 5

/* Two threads whose loads add up to more have surely worked at the same time. */
#define MIN_OVERLAPPING_LOAD 1.1

struct function {
	const char *name;
	enum origin origin;
	bool of_team; /* the other threads of the main one's process reach their work through it */
	bool joins;   /* and there the main thread joins them */
};

struct stack {
	int64_t key; /* of its node, and of what changes how that is read */
	GArray *functions;
	bool outside_team;
};

struct code {
	const struct company *company;
	const struct calltree *tree;
	const struct job_thread *leader; /* that started the workers, or NULL */
	bool leader_overlaps;		 /* it must have worked while they did */
	GArray *functions;
	GHashTable *indexes; /* a name's pointer -> its function's index + 1 */
	GHashTable *stacks;
	const struct stack **of_works;
};

static struct function *function_at(const struct code *code, guint index)
{
	return &g_array_index(code->functions, struct function, index);
}

static guint index_of(const struct code *code, const struct frame *frame)
{
	guint index = GPOINTER_TO_UINT(g_hash_table_lookup(code->indexes, frame->name));

	if (index)
		return index - 1;
	struct function function = { .name = frame->name, .origin = origin_of(frame) };

	g_array_append_val(code->functions, function);
	g_hash_table_insert(code->indexes, (void *)frame->name,
			    GUINT_TO_POINTER(code->functions->len));
	return code->functions->len - 1;
}

static bool holds(const GArray *functions, guint wanted)
{
	array_each(guint, function, functions)
		if (*function == wanted)
			return true;
	return false;
}

/*
 * Each once, outermost first. The interpreter above a script says nothing, and nor does a runtime
 * above the program's own code: it takes another way there in each thread.
 */
static GArray *list_functions(const struct code *code, uint32_t node)
{
	GArray *functions = array_of(guint);
	enum origin least = ORIGIN_NONE;
	bool in_script = false;

	for (; frame_is_code(calltree_frame(code->tree, node));
	     node = calltree_parent(code->tree, node)) {
		const struct frame *frame = calltree_frame(code->tree, node);

		in_script |= frame->kind == FRAME_PYTHON;
		if (frame->kind == FRAME_KERNEL || (in_script && frame->kind != FRAME_PYTHON))
			continue;
		guint index = index_of(code, frame);
		enum origin origin = function_at(code, index)->origin;

		if (origin >= least && !holds(functions, index))
			g_array_prepend_val(functions, index);
		least = origin >= ORIGIN_PROGRAM ? ORIGIN_PROGRAM : least;
	}
	return functions;
}

static const struct job_thread *thread_of(const struct code *code, const struct work *work)
{
	return job_thread_at(code->company->analysis->job, work->thread);
}

static bool is_leaders(const struct code *code, const struct work *work)
{
	return runs_main_program(code->tree, work->node, thread_of(code, work) == code->leader);
}

static bool is_in_leaders_process(const struct code *code, const struct work *work)
{
	const struct job_thread *thread = thread_of(code, work);

	return code->leader && thread->host == code->leader->host &&
	       thread->row.pid == code->leader->row.pid;
}

/*
 * From a thread's start down to the program's first function. A main thread that works beside the
 * others may have that one inlined, so then the second counts too, unless it is the innermost.
 */
static void mark_way_to_work(const struct code *code, const GArray *functions)
{
	guint own = 0, marked = 0;

	array_each(guint, index, functions)
		own += function_at(code, *index)->origin >= ORIGIN_PROGRAM;
	array_each(guint, index, functions) {
		struct function *function = function_at(code, *index);

		function->of_team = function->origin > ORIGIN_SYSTEM;
		marked += function->origin >= ORIGIN_PROGRAM;
		if (marked == (code->leader_overlaps && own > 2 ? 2 : 1))
			break;
	}
}

static void mark_team(const struct code *code, const GArray *works)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	array_each(struct work, work, works) {
		if (!is_in_leaders_process(code, work) || thread_of(code, work) == code->leader ||
		    !g_hash_table_add(seen, GUINT_TO_POINTER(work->node)) ||
		    is_leaders(code, work) || !stack_is_whole(code->tree, work->node))
			continue;
		g_autoptr(GArray) functions = list_functions(code, work->node);

		mark_way_to_work(code, functions);
	}
}

/* How a thread comes to the team's code differs from the others' way, and means nothing. */
static bool cut_to_team(const struct code *code, GArray *functions, bool of_leader)
{
	for (guint i = 0; i < functions->len; i++) {
		struct function *function = function_at(code, g_array_index(functions, guint, i));

		if (of_leader ? function->of_team : function->joins) {
			function->joins = true;
			g_array_remove_range(functions, 0, i);
			return true;
		}
	}
	return false;
}

/* Another process may be another program, and where that is stripped only its name tells. */
static void add_program_name(const struct code *code, uint32_t node, GArray *functions)
{
	while (calltree_parent(code->tree, node) != ROOT_NODE)
		node = calltree_parent(code->tree, node);
	guint index = index_of(code, calltree_frame(code->tree, node));

	if (!holds(functions, index))
		g_array_prepend_val(functions, index);
}

static void destroy_stack(void *stack)
{
	g_array_unref(((struct stack *)stack)->functions);
	g_free(stack);
}

static const struct stack *stack_of(const struct code *code, const struct work *work)
{
	const struct job_thread *thread = thread_of(code, work);
	bool is_process = thread->row.tid == thread->row.pid && thread != code->leader;
	struct stack *stack = keyed_get(
		code->stacks, key_pair(work->node, 2 * is_process + (thread == code->leader)),
		sizeof(*stack));

	if (stack->functions)
		return stack;
	stack->functions = list_functions(code, work->node);
	if (is_process)
		add_program_name(code, work->node, stack->functions);
	else if (is_leaders(code, work))
		stack->outside_team = !cut_to_team(code, stack->functions, true) &&
				      stack_is_whole(code->tree, work->node);
	else
		cut_to_team(code, stack->functions, false);
	return stack;
}

/* The thread that started the workers, if it works itself: the oldest, and a process's first. */
static const struct job_thread *find_leader(const struct analysis *analysis)
{
	const struct job_thread *leader = NULL;
	bool started_others = false;

	array_each(struct thread_account, thread, analysis->account->threads) {
		const struct thread_row *row = &thread->thread->row;

		if (thread->in_program && (thread->samples || thread->is_worker) &&
		    row->tid == row->pid && (!leader || row->start_ns < leader->row.start_ns))
			leader = thread->thread;
	}
	array_each(struct thread_account, thread, analysis->account->threads) {
		const struct job_thread *other = thread->thread;

		started_others |=
			leader && other != leader && other->host == leader->host &&
			thread->is_worker &&
			(other->row.pid == leader->row.pid || other->row.creator == leader->row.id);
	}
	return started_others ? leader : NULL;
}

static bool overlaps_others(const struct company *company, const struct job_thread *leader)
{
	double own = 0, most = 0;

	array_each(struct thread_account, thread, company->analysis->account->threads) {
		double demand = demand_for(thread) / company->stretch_ns;

		own = thread->thread == leader ? demand : own;
		most = thread->thread != leader && thread->is_worker ? MAX(most, demand) : most;
	}
	return own + most > MIN_OVERLAPPING_LOAD;
}

struct code *code_read(const struct company *company)
{
	struct code *code = g_new(struct code, 1);

	*code = (struct code){ .company = company,
			       .tree = job_calltree(company->analysis->job),
			       .leader = find_leader(company->analysis),
			       .functions = array_of(struct function),
			       .indexes = g_hash_table_new(NULL, NULL),
			       .stacks = keyed_table(destroy_stack),
			       .of_works = g_new(const struct stack *, company->works->len) };
	code->leader_overlaps = overlaps_others(company, code->leader);
	mark_team(code, company->works);
	mark_team(code, company->waits);
	/* The main thread's come first, since they show where the others' are to be cut. */
	array_each(struct work, work, company->works)
		if (thread_of(code, work) == code->leader)
			stack_of(code, work);
	for (guint i = 0; i < company->works->len; i++)
		code->of_works[i] = stack_of(code, work_at(company, i));
	return code;
}

void code_destroy(struct code *code)
{
	g_array_unref(code->functions);
	g_hash_table_unref(code->indexes);
	g_hash_table_unref(code->stacks);
	g_free(code->of_works);
	g_free(code);
}

bool is_outside_team(const struct code *code, guint work)
{
	return code->of_works[work]->outside_team;
}

const GArray *functions_in(const struct code *code, guint work)
{
	return code->of_works[work]->functions;
}

guint code_function_count(const struct code *code)
{
	return code->functions->len;
}

void mark_works_in(const struct code *code, const char *name, bool *marks)
{
	for (guint index = 0; index < code->functions->len; index++) {
		if (!g_str_equal(function_at(code, index)->name, name))
			continue;
		for (guint i = 0; i < code->company->works->len; i++)
			marks[i] |= holds(functions_in(code, i), index);
	}
}

/* A function's time. */
struct cost {
	const struct function *function;
	double all, chosen;
	double within,
		blamed; /* by weight: of the chosen works in it, and of those put down to it */
	guint depth;
};

/* By function, and last the whole. */
static struct cost *count_costs(const struct code *code, const bool *chosen, const double *weights)
{
	struct cost *costs = g_new0(struct cost, code->functions->len + 1);

	for (guint i = 0; i < code->company->works->len; i++) {
		double share = work_at(code->company, i)->share;
		double weight = chosen[i] ? share * (weights ? weights[i] : 1) : 0;
		guint depth = 0;

		costs[code->functions->len].within += weight;
		array_each(guint, function, functions_in(code, i)) {
			struct cost *cost = &costs[*function];

			cost->function = function_at(code, *function);
			cost->all += share;
			cost->chosen += chosen[i] ? share : 0;
			cost->within += weight;
			cost->depth = MAX(cost->depth, depth);
			depth++;
		}
	}
	return costs;
}

static bool is_exclusive(const struct cost *cost)
{
	return cost->chosen >= EXCLUSIVE * cost->all;
}

/* A function of the program's that the chosen works share with others beats a library's own. */
static int merit_of(const struct cost *cost)
{
	enum origin origin = cost->function->origin;

	return (origin >= ORIGIN_PROGRAM) * 4 * ORIGIN_COUNT + is_exclusive(cost) * ORIGIN_COUNT +
	       (int)origin;
}

static struct cost *to_blame(struct cost *costs, const GArray *functions, double least)
{
	struct cost *best = NULL;

	array_each(guint, function, functions) {
		struct cost *cost = &costs[*function];

		if (cost->within >= least && cost->function->origin != ORIGIN_NONE &&
		    (!best || merit_of(cost) >= merit_of(best)))
			best = cost;
	}
	return best;
}

static int by_blame(const void *first, const void *second)
{
	const struct cost *a = first, *b = second;

	if (a->blamed != b->blamed)
		return COMPARE(b->blamed, a->blamed);
	return g_strcmp0(a->function ? a->function->name : NULL,
			 b->function ? b->function->name : NULL);
}

/* The innermost of the chosen works' own functions that holds most of their time, or NULL. */
static const struct function *common_caller(const struct cost *costs, guint count, double all)
{
	const struct cost *best = NULL;

	for (const struct cost *cost = costs; cost < costs + count; cost++)
		if (cost->within >= MOST * all && is_exclusive(cost) &&
		    cost->function->origin >= ORIGIN_PROGRAM &&
		    (!best || cost->depth > best->depth))
			best = cost;
	return best ? best->function : NULL;
}

void name_functions(const struct code *code, const bool *chosen, const double *weights,
		    GArray *names)
{
	guint count = code->functions->len;
	g_autofree struct cost *costs = count_costs(code, chosen, weights);
	double all = costs[count].within, least = MIN_LISTED_SHARE * all;

	if (all <= 0)
		return;
	for (guint i = 0; i < code->company->works->len; i++) {
		struct cost *cost =
			chosen[i] ? to_blame(costs, functions_in(code, i), least) : NULL;

		if (cost)
			cost->blamed +=
				work_at(code->company, i)->share * (weights ? weights[i] : 1);
	}
	const struct function *caller = common_caller(costs, count, all);

	qsort(costs, count, sizeof(*costs), by_blame);
	if (costs[0].blamed >= SCATTERED * all)
		caller = NULL;
	for (int i = caller ? -1 : 0; i < (int)count && names->len < MAX_FUNCTIONS; i++) {
		if (i >= 0 && (costs[i].blamed < least || costs[i].function == caller))
			continue;
		const char *name = diagnosis_text(code->company->analysis->diagnosis,
						  (i < 0 ? caller : costs[i].function)->name);

		g_array_append_val(names, name);
	}
}

bool waits_in_own_loop(const struct code *code, const struct work *wait, const bool *chosen)
{
	const GArray *functions = stack_of(code, wait)->functions;
	g_autofree struct cost *costs = count_costs(code, chosen, NULL);

	array_each(guint, index, functions) {
		const struct cost *cost = &costs[*index];

		if (cost->function && cost->function->origin > ORIGIN_SYSTEM && !cost->chosen &&
		    cost->all > MIN_LISTED_SHARE * costs[code->functions->len].within)
			return true;
	}
	return false;
}
