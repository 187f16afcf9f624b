/* The workers spend much of their time moving messages, as opposed to waiting for them. */
#include "account/account.h"
#include "base/bindings.h"
#include "findings/account_text.h"
#include "findings/detector.h"
#include "findings/wording.h"
#include "model/calltree.h"

/* Some is part of any job that exchanges data. */
#define MUCH_COMMUNICATION 0.15

/* Of the samples that communicate. A caller with less is not worth a change. */
#define MIN_CALLER_SHARE 0.15

struct caller {
	int64_t name; /* the pointer: equal names share one */
	const char *text;
	int64_t samples;
};

struct survey {
	const struct account *account;
	const struct calltree *tree;
	GHashTable *callers;
	int64_t samples;
};

/* NULL if the stack has no such call, or ends in it. */
static const char *caller_of_mpi(const struct calltree *tree, uint32_t node)
{
	const char *caller = NULL;

	for (; frame_is_code(calltree_frame(tree, node)); node = calltree_parent(tree, node)) {
		const struct frame *parent = calltree_frame(tree, calltree_parent(tree, node));

		if (frame_is_of_mpi(calltree_frame(tree, node)))
			caller = frame_is_code(parent) ? parent->name : NULL;
	}
	return caller;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;

	if (!sample->selected || sample->row.state != THREAD_ON_CPU ||
	    sample_activity(&sample->row) != ACTIVITY_COMMUNICATION ||
	    !account_of(survey->account, sample->thread->index)->is_worker)
		return;
	const char *name = caller_of_mpi(survey->tree, sample->node);

	survey->samples += sample->count;
	if (!name)
		return;
	struct caller *caller = keyed_get(survey->callers, (intptr_t)name, sizeof(*caller));

	caller->text = name;
	caller->samples += sample->count;
}

static int by_most_samples(const void *first, const void *second)
{
	const struct caller *a = first, *b = second;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->text, b->text);
}

static void add_callers(struct analysis *analysis, GArray *names)
{
	g_autoptr(GHashTable) callers = keyed_table(g_free);
	struct survey survey = { .account = analysis->account,
				 .tree = job_calltree(analysis->job),
				 .callers = callers };

	account_scan_sums(analysis, count_sample, &survey);
	g_autoptr(GList) ranked = g_list_sort(g_hash_table_get_values(callers), by_most_samples);

	for (GList *item = ranked; item; item = item->next) {
		const struct caller *caller = item->data;
		const char *name = diagnosis_text(analysis->diagnosis, caller->text);

		if ((double)caller->samples >= MIN_CALLER_SHARE * (double)survey.samples)
			g_array_append_val(names, name);
	}
}

void detect_communication(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	double share = diagnosis->efficiency.lost[LOSS_COMMUNICATION];

	if (share < MUCH_COMMUNICATION || diagnosis->efficiency.steady_ns < MIN_JUDGED_NS)
		return;
	struct finding *finding = finding_add(detections, FINDING_COMMUNICATION, EVIDENCE_SAMPLES);

	add_callers(detections->analysis, finding->functions);
	const char *fact = diagnosis_format(diagnosis, "Copying messages%s takes %s of %s.",
					    in_functions(diagnosis, finding->functions),
					    PERCENT(share), whose_time(diagnosis));

	finding->saving = share;
	finding->threshold = MUCH_COMMUNICATION;
	finding->text = diagnosis_format(diagnosis, "Communication holds the job back. %s", fact);
	finding_advise(detections, finding, "communication", fact,
		       "Send less data, or give each rank a larger share of the problem.");
}
