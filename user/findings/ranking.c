#include "findings/ranking.h"

#include "stragglers/explanation.h"

#define MAX_STRAGGLER_SUGGESTIONS 8

/* To explain a straggler, a finding must account for this much of its saving. */
#define MIN_EXPLAINED_SHARE 0.5

static bool numbers_agree(int64_t a, int64_t b)
{
	return a == b || a == NO_VALUE || b == NO_VALUE;
}

static bool texts_agree(const char *a, const char *b)
{
	return !a || !b || g_str_equal(a, b);
}

static const char *first_function(const struct finding *finding)
{
	return finding->functions->len ? g_array_index(finding->functions, const char *, 0) : NULL;
}

/* What one of them leaves open agrees with anything. The same code is one place, whoever runs it.
 */
static bool places_agree(const struct finding *a, const struct finding *b)
{
	if (!texts_agree(a->place.host, b->place.host))
		return false;
	if (a->follows == KIND_HOST || b->follows == KIND_HOST)
		return true;
	if (a->follows == KIND_CPU || b->follows == KIND_CPU)
		return numbers_agree(a->place.cpu, b->place.cpu);
	if (a->place.tid != NO_VALUE && b->place.tid != NO_VALUE)
		return a->place.tid == b->place.tid ||
		       (first_function(a) && !g_strcmp0(first_function(a), first_function(b)));
	return texts_agree(first_function(a), first_function(b));
}

/* A detector's own findings are distinct already. */
static bool repeats(const struct detection *weaker, const struct detection *better)
{
	const struct finding *a = &weaker->finding, *b = &better->finding;

	return weaker->detector != better->detector && a->kind == b->kind &&
	       causes_agree(a->cause, b->cause) && places_agree(a, b);
}

static bool explains_straggler(const struct detection *why, const struct detection *late)
{
	/* Nothing within the job explains another program. */
	if (late->finding.cause == CAUSE_PREEMPTED &&
	    late->straggler.delayed_by_role != ROLE_TARGET)
		return false;
	return late->finding.kind == FINDING_STRAGGLER && why->finding.kind != FINDING_STRAGGLER &&
	       why->detector->explains & 1U << late->finding.cause &&
	       places_agree(&why->finding, &late->finding) &&
	       why->finding.saving >= MIN_EXPLAINED_SHARE * late->finding.saving;
}

/* That a thread waits is no reason of its own, once we know what it waits for. */
static bool explains_wait(const struct finding *why, const struct finding *wait)
{
	bool has_time_to_lose = why->kind == FINDING_STAGE && wait->cause == CAUSE_PREEMPTED &&
				wait->place.tid != NO_VALUE;

	if (!why->waiters || why == wait || !texts_agree(why->place.host, wait->place.host) ||
	    why->saving < MIN_LEADING_SAVING ||
	    (wait->kind != FINDING_INPUT && wait->kind != FINDING_BLOCKED && !has_time_to_lose))
		return false;
	array_each(int64_t, tid, why->waiters)
		if (numbers_agree(*tid, wait->place.tid))
			return true;
	return false;
}

/* A rank is late because one of its threads is. */
static bool explains_rank(const struct straggler *why, const struct straggler *late)
{
	return why->among == AMONG_THREADS && late->among == AMONG_RANKS &&
	       why->place.rank == late->place.rank &&
	       why->saving >= MIN_EXPLAINED_SHARE * late->saving;
}

/* Without steps, a producer that sleeps and the consumer that it starves are one finding. */
static bool explains_feeder(const struct detection *why, const struct finding *late)
{
	return why->input && late->kind == FINDING_STRAGGLER && late->cause == CAUSE_BLOCKED &&
	       late->evidence != EVIDENCE_STEPS && late->place.tid == why->input->feeder_tid &&
	       texts_agree(late->place.host, why->finding.place.host) &&
	       why->finding.saving >= MIN_EXPLAINED_SHARE * late->saving;
}

static bool explains(const struct detection *why, const struct detection *other)
{
	return explains_straggler(why, other) || explains_wait(&why->finding, &other->finding) ||
	       explains_rank(&why->straggler, &other->straggler) ||
	       explains_feeder(why, &other->finding);
}

static bool has_name(const GArray *names, const char *name)
{
	array_each(const char *, item, names)
		if (g_str_equal(*item, name))
			return true;
	return false;
}

/* Workers that wait for a known reason also look blocked, or if they spin, look busier. */
static bool is_symptom(const struct finding *symptom, const struct finding *why)
{
	const char *function = first_function(symptom);
	bool sleeps = symptom->kind == FINDING_BLOCKED || symptom->cause == CAUSE_BLOCKED;

	if (!why->waits_in || !(sleeps || symptom->kind == FINDING_STRAGGLER) ||
	    why->saving < MIN_EXPLAINED_SHARE * symptom->saving)
		return false;
	if (!function)
		return sleeps || causes[symptom->cause].shareable;
	return has_name(why->waits_in, function) && (sleeps || !has_name(why->functions, function));
}

/* The one that stays keeps its words, and takes over what the other knows better. */
static void absorb(struct finding *kept, const struct finding *other)
{
	if (!kept->functions->len)
		kept->functions = other->functions;
	if (!kept->details->len && kept->kind != FINDING_OVERSUBSCRIBED)
		kept->details = other->details;
	if (other->evidence < kept->evidence) {
		kept->evidence = other->evidence;
		kept->saving = other->saving;
	}
}

static int by_saving(const void *first, const void *second)
{
	const struct detection *const *a = first, *const *b = second;

	return COMPARE((*b)->finding.saving, (*a)->finding.saving);
}

static int by_evidence(const void *first, const void *second)
{
	const struct detection *const *a = first, *const *b = second;

	return COMPARE((*a)->finding.evidence, (*b)->finding.evidence) ?: by_saving(first, second);
}

static void merge_repeats(const GPtrArray *best_first)
{
	struct detection **all = (struct detection **)best_first->pdata;

	for (guint i = 0; i < best_first->len; i++)
		for (guint k = 0; k < i && all[i]->fate == DETECTION_STANDS; k++)
			if (all[k]->fate == DETECTION_STANDS && repeats(all[i], all[k])) {
				absorb(&all[k]->finding, &all[i]->finding);
				all[i]->fate = DETECTION_REPEATS;
			}
}

static void merge_explained(const GPtrArray *best_first)
{
	struct detection **all = (struct detection **)best_first->pdata;

	for (guint i = 0; i < best_first->len; i++)
		for (guint k = 0; k < best_first->len && all[i]->fate == DETECTION_STANDS; k++)
			if (all[k]->fate == DETECTION_STANDS && explains(all[k], all[i])) {
				absorb(&all[k]->finding, &all[i]->finding);
				all[i]->fate = DETECTION_EXPLAINED;
			} else if (all[k]->fate == DETECTION_STANDS &&
				   is_symptom(&all[i]->finding, &all[k]->finding)) {
				all[i]->fate = DETECTION_EXPLAINED;
			}
}

/* What the profiler itself takes is no reason why the job is slow without it. */
static bool may_lead(const struct detection *detection)
{
	return detection->finding.saving >= MIN_LEADING_SAVING &&
	       detection->straggler.delayed_by_role != ROLE_PROFILER;
}

/* `stragglers` and `suggestions` have the small and the explained ones too. */
static void fill_lists(struct diagnosis *diagnosis, const GPtrArray *ranked)
{
	g_array_set_size(diagnosis->stragglers, 0);
	for (guint i = 0; i < ranked->len; i++) {
		const struct detection *detection = ranked->pdata[i];
		const struct finding *finding = &detection->finding;
		bool straggles = finding->kind == FINDING_STRAGGLER;

		if (straggles && detection->fate == DETECTION_REPEATS)
			continue;
		if (straggles)
			g_array_append_vals(diagnosis->stragglers, &detection->straggler, 1);
		if (finding->suggestion.rule &&
		    !(straggles && diagnosis->stragglers->len > MAX_STRAGGLER_SUGGESTIONS))
			g_array_append_vals(diagnosis->suggestions, &finding->suggestion, 1);
		if (detection->fate == DETECTION_STANDS &&
		    (diagnosis->findings->len || may_lead(detection)))
			g_array_append_vals(diagnosis->findings, finding, 1);
	}
	g_array_sort(diagnosis->stragglers, stragglers_worst_first);
}

void rank_findings(struct detections *detections)
{
	g_ptr_array_sort(detections->all, by_evidence);
	merge_repeats(detections->all);
	merge_explained(detections->all);
	g_ptr_array_sort(detections->all, by_saving);
	fill_lists(detections->diagnosis, detections->all);
}
