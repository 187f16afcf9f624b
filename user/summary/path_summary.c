/* The functions on the critical path, each beside its share of all samples. */
#include "model/path.h"
#include "summary/analysis.h"
#include "summary/hottest.h"

#define MAX_FUNCTIONS 20

struct tally {
	int64_t key; /* twice the pointer to its name, and one more for its sleep */
	struct path_function function;
};

struct survey {
	const struct calltree *tree;
	GHashTable *tallies;
	struct path_summary *summary;
	double path, all;
};

static int64_t key_of(const struct frame *frame, bool asleep)
{
	return 2 * (intptr_t)frame->name + asleep;
}

static void count_on_path(void *context, const struct sample *sample)
{
	struct survey *survey = context;
	bool asleep = sample->row.state == THREAD_BLOCKED;
	const char *call;

	if (!sample->selected)
		return;
	const struct frame *frame = calltree_frame(
		survey->tree, sample->row.state == THREAD_ON_CPU
				      ? sample->node
				      : waiting_caller(survey->tree, sample->node, &call));
	struct tally *tally = keyed_get(survey->tallies, key_of(frame, asleep), sizeof(*tally));

	tally->function.name = frame->name;
	tally->function.module = frame->module;
	tally->function.asleep = asleep;
	tally->function.path += sample->row.weight;
	survey->path += sample->row.weight;
	survey->summary->asleep += asleep ? sample->row.weight : 0;
	survey->summary->samples++;
}

static void count_any(void *context, const struct sample *sample)
{
	struct survey *survey = context;

	if (!sample->selected || sample->row.state != THREAD_ON_CPU)
		return;
	struct tally *tally = keyed_find(survey->tallies,
					 key_of(calltree_frame(survey->tree, sample->node), false));

	survey->all += (double)sample->count;
	if (tally)
		tally->function.samples += (double)sample->count;
}

static int by_path(const void *first, const void *second)
{
	const struct path_function *a = first, *b = second;

	return COMPARE(b->path, a->path) ?: strcmp(a->name, b->name) ?: COMPARE(a->asleep, b->asleep);
}

void summarise_path(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct path_summary *summary = &diagnosis->path;
	g_autoptr(GHashTable) tallies = keyed_table(g_free);
	struct survey survey = { .tree = job_calltree(analysis->job),
				 .tallies = tallies,
				 .summary = summary };
	struct selection on_or_off = *analysis->selection;

	summary->trust = job_path_trust(analysis->job);
	if (summary->trust == PATH_ABSENT)
		return;
	on_or_off.critical = false;
	double share =
		path_scan(analysis->job, &on_or_off, analysis->stop_ns, count_on_path, &survey);

	share *= sums_scan(analysis->job, &on_or_off, analysis->stop_ns, count_any, &survey);
	diagnosis->coverage.complete &= share == 1;
	summary->asleep = ratio(summary->asleep, survey.path);
	table_each(struct tally, tally, tallies)
		g_array_append_val(summary->functions, tally->function);
	g_array_sort(summary->functions, by_path);
	g_array_set_size(summary->functions, MIN(summary->functions->len, MAX_FUNCTIONS));
	array_each(struct path_function, function, summary->functions) {
		function->name = diagnosis_text(diagnosis, function->name);
		function->module = diagnosis_text(diagnosis, function->module);
		function->path = ratio(function->path, survey.path);
		function->samples = ratio(function->samples, survey.all);
	}
}
