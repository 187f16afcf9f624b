#include "findings/own_code.h"

#include "holdups/origin.h"

#define MAX_FUNCTIONS 5
#define MIN_LISTED_SHARE 0.08

struct cost {
	int64_t key; /* the name's pointer */
	const char *name;
	int64_t weight;
};

struct survey {
	const struct analysis *analysis;
	sample_test *counts;
	const void *context;
	GHashTable *costs;
	int64_t weight;
};

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	const struct calltree *tree = job_calltree(survey->analysis->job);
	const char *name = NULL;
	enum origin best = ORIGIN_UNNAMED;

	if (!sample->selected ||
	    !account_of(survey->analysis->account, sample->thread->index)->is_worker ||
	    !survey->counts(survey->context, sample))
		return;
	for (uint32_t node = sample->node; node != ROOT_NODE && best < ORIGIN_PROGRAM;
	     node = calltree_parent(tree, node))
		if (origin_of(calltree_frame(tree, node)) > best) {
			best = origin_of(calltree_frame(tree, node));
			name = calltree_frame(tree, node)->name;
		}
	if (!name)
		return;
	struct cost *cost = keyed_get(survey->costs, (intptr_t)name, sizeof(*cost));

	cost->name = name;
	cost->weight += sample->row.weight;
	survey->weight += sample->row.weight;
}

static int costliest_first(const void *first, const void *second)
{
	const struct cost *a = first, *b = second;

	return COMPARE(b->weight, a->weight) ?: strcmp(a->name, b->name);
}

void list_own_code(struct analysis *analysis, sample_test *counts, const void *context,
		   GArray *names)
{
	g_autoptr(GHashTable) costs = keyed_table(g_free);
	struct survey survey = {
		.analysis = analysis, .counts = counts, .context = context, .costs = costs
	};

	account_scan_sums(analysis, count_sample, &survey);
	g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(costs), costliest_first);

	for (GList *item = sorted; item && names->len < MAX_FUNCTIONS; item = item->next) {
		const struct cost *cost = item->data;
		const char *name = diagnosis_text(analysis->diagnosis, cost->name);

		if ((double)cost->weight >= MIN_LISTED_SHARE * (double)survey.weight)
			g_array_append_val(names, name);
	}
}
