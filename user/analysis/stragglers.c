/* Turns accusations into the list of stragglers: one entry for one finding, worst first. */
#include "analysis/finding.h"
#include "analysis/slow_steps.h"

/* Each finding compares stacks of its own. With more than this, the job has no straggler to mend.
 */
#define MAX_FINDINGS 64

/* Below this share of waiting, workers arrive together. */
#define EVEN_WAITING 0.10

/* A worker has a part in its host's lateness if it shows at least a quarter of it. */
#define HOST_LATENESS_DIVISOR 4

struct hearing {
	struct inquiry *inquiry;
	GArray *findings;
	struct slow_pool pool;
	bool *is_worker; /* by thread index */
};

static bool came_last(const struct finding *finding, const struct outcome *outcome)
{
	return finding->accusation->kind == KIND_THREAD ? outcome->last_thread == finding->thread
							: outcome->last_core == finding->core;
}

/* Samples carry the numbers of named steps if there are any, and then say nothing of barriers. */
static bool concerns(const struct inquiry *inquiry, const struct finding *finding, size_t index)
{
	const struct timeline *timeline = inquiry->timeline;
	const struct step *step = timeline_step(timeline, index);
	const struct site_row *own = &timeline_site(timeline, finding->accusation->worst_site)->row;
	const struct site_row *site = &timeline_site(timeline, step->site)->row;

	return inquiry->outcomes[index].workers && !step_is_serial(inquiry, index) &&
	       site->named == timeline->named &&
	       (finding->accusation->sites[step->site] || site->source != own->source ||
		site->named != own->named);
}

static bool is_late_in(const struct inquiry *inquiry, const struct finding *finding, size_t index)
{
	return finding->straggler.pattern != PATTERN_RARE ||
	       (step_is_slow(inquiry->timeline, timeline_step(inquiry->timeline, index)) &&
		came_last(finding, &inquiry->outcomes[index]));
}

static void count_shares(const struct inquiry *inquiry, struct finding *finding)
{
	for (size_t i = 0; i < inquiry->timeline->steps->len; i++) {
		if (!concerns(inquiry, finding, i))
			continue;
		bool late = is_late_in(inquiry, finding, i);
		const struct suspect *sums = &finding->accusation->sums;
		int64_t workers =
			MAX(inquiry->outcomes[i].workers, 1 + sums->peers / sums->all.steps);

		finding->blame.late_shares += late;
		finding->blame.usual_shares += workers - late;
	}
}

static void hear_sample(void *context, const struct sample *sample)
{
	struct hearing *hearing = context;
	const struct inquiry *inquiry = hearing->inquiry;

	if (sample->step_index == NO_STEP || sample->row.waiting ||
	    sample->row.state == THREAD_RUNNABLE || !hearing->is_worker[sample->thread->index])
		return;
	const struct step *step = timeline_step(
		timeline_of_host(inquiry->timeline, sample->thread->host), sample->step_index);

	if (sample->row.time_ns < step->start_ns + step->serial_ns)
		return;
	slow_pool_add(&hearing->pool, inquiry, sample);
	array_each(struct finding, finding, hearing->findings) {
		bool accused = finding->accusation->kind == KIND_CPU
				       ? sample->core == finding->core
				       : sample->thread->index == finding->thread;

		if (finding->blame.stacks && concerns(inquiry, finding, sample->step_index))
			blame_add(&finding->blame, sample,
				  accused && is_late_in(inquiry, finding, sample->step_index));
	}
}

int stragglers_worst_first(const void *first, const void *second)
{
	const struct straggler *a = first, *b = second;

	if (a->saving != b->saving)
		return COMPARE(b->saving, a->saving);
	return a->late_ns != b->late_ns ? COMPARE(b->late_ns, a->late_ns)
					: COMPARE(a->place.tid, b->place.tid);
}

/* Of those about one straggler, the first is kept: the one that looked at it in the fittest way. */
static int by_fitness(const void *first, const void *second)
{
	const struct finding *a = first, *b = second;
	int fitness[2];

	for (int i = 0; i < 2; i++) {
		const struct finding *finding = i ? b : a;
		bool for_all = finding->part == PART_THROTTLED &&
			       finding->accusation->ground == GROUND_DISTURBED;

		fitness[i] = 16 * for_all + 8 * (finding->accusation->kind == KIND_HOST) +
			     4 * (finding->accusation->kind == finding->straggler.kind) +
			     2 * (finding->accusation->ground != GROUND_DISTURBED) +
			     finding->of_main_source;
	}
	int order = fitness[0] != fitness[1] ? fitness[1] - fitness[0]
					     : stragglers_worst_first(&a->straggler, &b->straggler);

	return order ? order
		     : COMPARE(key_pair(a->accusation->kind, a->accusation->who),
			       key_pair(b->accusation->kind, b->accusation->who));
}

static bool repeats(const struct finding *finding, const struct finding *kept)
{
	bool same_thread = finding->thread == kept->thread, same_core = finding->core == kept->core;

	if (finding->part != kept->part)
		return false;
	if (kept->part == PART_THROTTLED || kept->straggler.kind == KIND_HOST)
		return core_host(finding->core) == core_host(kept->core);
	return kept->straggler.kind == KIND_CPU ? same_core : same_thread;
}

/* With more workers than CPUs, all take turns. Only a core with more than its share stands out. */
static bool is_just_crowded(const struct inquiry *inquiry, const struct finding *finding)
{
	const struct accusation *accusation = finding->accusation;

	return finding->part == PART_PREEMPTED &&
	       finding->straggler.culprit_role == CULPRIT_TARGET &&
	       inquiry->diagnosis->steps.workers > inquiry->diagnosis->run.cpus &&
	       !(accusation->kind == KIND_CPU && accusation->ground == GROUND_STEADY);
}

/* A host is the straggler only if most of its workers are late. Else the finding is about one. */
static bool is_just_one_of_host(const struct inquiry *inquiry, const struct finding *finding)
{
	const struct lateness *of_host = &finding->accusation->sums.all;
	int64_t late_steps = 0, steps = 0;

	if (finding->accusation->kind != KIND_HOST)
		return false;
	table_each(struct pairing, pairing, inquiry->evidence.pairings) {
		if (core_host(pairing->key) != finding->accusation->who)
			continue;
		steps += pairing->all.steps;
		if (pairing->all.late_ns / pairing->all.steps >
		    of_host->late_ns / of_host->steps / HOST_LATENESS_DIVISOR)
			late_steps += pairing->all.steps;
	}
	return 2 * late_steps <= steps;
}

static void keep_distinct(struct inquiry *inquiry, GArray *findings)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	g_array_sort(findings, by_fitness);
	array_each(struct finding, finding, findings) {
		bool dropped =
			is_just_crowded(inquiry, finding) || is_just_one_of_host(inquiry, finding);

		for (guint i = 0; i < kept->len; i++)
			dropped |= repeats(finding, kept->pdata[i]);
		if (dropped)
			continue;
		g_ptr_array_add(kept, finding);
		g_array_append_val(inquiry->diagnosis->stragglers, finding->straggler);
	}
	g_array_sort(inquiry->diagnosis->stragglers, stragglers_worst_first);
}

static int by_lateness(const void *first, const void *second)
{
	const struct accusation *a = first, *b = second;

	return a->sums.all.late_ns != b->sums.all.late_ns
		       ? COMPARE(b->sums.all.late_ns, a->sums.all.late_ns)
		       : COMPARE(key_pair(a->kind, a->who), key_pair(b->kind, b->who));
}

static enum pattern pattern_of(const struct diagnosis *diagnosis)
{
	if (diagnosis->stragglers->len)
		return g_array_index(diagnosis->stragglers, struct straggler, 0).pattern;
	if (diagnosis->slow_steps.saving >= MAX(EVEN_WAITING, diagnosis->steps.waiting / 2) &&
	    RARE_ONE_IN * diagnosis->slow_steps.count < diagnosis->steps.count)
		return PATTERN_RARE;
	return diagnosis->steps.waiting >= EVEN_WAITING ? PATTERN_ROTATING : PATTERN_EVEN;
}

void find_stragglers(struct inquiry *inquiry)
{
	g_autoptr(GArray) accusations = accuse(inquiry);
	g_autoptr(GArray) findings = array_of(struct finding);
	g_autofree bool *is_worker = g_new0(bool, inquiry->job->threads->len);
	struct hearing hearing = { inquiry, findings, .is_worker = is_worker };

	g_array_sort(accusations, by_lateness);
	g_array_set_size(findings, MIN(accusations->len, MAX_FINDINGS));
	for (guint i = 0; i < findings->len; i++) {
		struct finding *finding = &g_array_index(findings, struct finding, i);

		finding_open(finding, inquiry, &g_array_index(accusations, struct accusation, i));
		count_shares(inquiry, finding);
	}
	table_each(struct suspect, suspect, inquiry->evidence.suspects)
		if (suspect_kind(suspect) == KIND_THREAD)
			is_worker[suspect_who(suspect)] = true;
	slow_pool_open(&hearing.pool, inquiry);
	if (findings->len || inquiry->diagnosis->slow_steps.count)
		inquiry_scan_samples(inquiry, hear_sample, &hearing);
	slow_pool_close(&hearing.pool, inquiry);
	array_each(struct finding, finding, findings)
		finding_close(finding, inquiry);
	keep_distinct(inquiry, findings);
	inquiry->diagnosis->steps.pattern = pattern_of(inquiry->diagnosis);
}
