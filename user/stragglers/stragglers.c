/* Turns candidates into the list of stragglers: one entry for one finding, worst first. */
#include "stragglers/stragglers.h"
#include "stragglers/explanation.h"
#include "stragglers/slow_steps.h"

/* Each finding compares stacks of its own. With more than this, the job has no straggler to mend.
 */
#define MAX_EXPLAINED 64

/* Below this share of waiting, workers arrive together. */
#define EVEN_WAITING 0.10

/* A worker has a part in its host's lateness if it shows at least a quarter of it. */
#define HOST_LATENESS_DIVISOR 4

/* Whatever stops a thread leaves its caches cold, so it also runs longer: by less than this share.
 */
#define SIDE_EFFECT_SHARE 0.4

struct scan {
	struct analysis *analysis;
	GArray *explanations;
	struct spread spread;
	struct slow_pool pool;
	bool *is_worker; /* by thread index */
};

static bool came_last(const struct explanation *explanation, const struct outcome *outcome)
{
	return explanation->candidate->kind == KIND_THREAD
		       ? outcome->last_thread == explanation->thread
		       : outcome->last_core == explanation->core;
}

/* Samples carry the numbers of named steps if there are any, and then say nothing of barriers. */
static bool concerns(const struct analysis *analysis, const struct explanation *explanation,
		     size_t index)
{
	const struct timeline *timeline = analysis->timeline;
	const struct step *step = timeline_step(timeline, index);
	const struct site_row *own =
		&timeline_site(timeline, explanation->candidate->worst_site)->row;
	const struct site_row *site = &timeline_site(timeline, step->site)->row;

	return analysis->outcomes[index].workers && !step_is_serial(analysis, index) &&
	       site->named == timeline->named &&
	       (explanation->candidate->sites[step->site] || site->source != own->source ||
		site->named != own->named);
}

static bool is_late_in(const struct analysis *analysis, const struct explanation *explanation,
		       size_t index)
{
	return explanation->straggler.pattern != PATTERN_RARE ||
	       (step_is_slow(analysis->timeline, timeline_step(analysis->timeline, index)) &&
		came_last(explanation, &analysis->outcomes[index]) &&
		analysis->outcomes[index].last_part == explanation->part);
}

static bool is_compared(const struct scan *scan, const struct explanation *explanation,
			size_t index)
{
	return concerns(scan->analysis, explanation, index) &&
	       (spread_holds(scan->spread, index) ||
		(explanation->straggler.pattern == PATTERN_RARE &&
		 is_late_in(scan->analysis, explanation, index)));
}

static void count_shares(const struct scan *scan, struct explanation *explanation)
{
	const struct analysis *analysis = scan->analysis;

	explanation->compared_share =
		explanation->straggler.pattern == PATTERN_RARE ? 1 : scan->spread.share;
	for (size_t i = 0; i < analysis->timeline->steps->len; i++) {
		if (!is_compared(scan, explanation, i))
			continue;
		bool late = is_late_in(analysis, explanation, i);
		const struct site_sums *sums = &explanation->candidate->sums;
		int64_t workers = 1 + sums->peers / sums->all.steps;

		if (!explanation->straggler.among)
			workers = MAX(workers, analysis->outcomes[i].workers);
		explanation->diff.late_shares += late;
		explanation->diff.usual_shares += workers - late;
	}
}

/* A rank is compared with the other ranks' first threads, and a thread with those of its rank. */
static bool is_peer(const struct analysis *analysis, const struct explanation *explanation,
		    const struct job_thread *thread)
{
	const struct job_thread *late = job_thread_at(analysis->job, explanation->thread);

	if (explanation->straggler.among == AMONG_RANKS && late->row.tid == late->row.pid)
		return thread->row.tid == thread->row.pid;
	return explanation->straggler.among != AMONG_THREADS || thread->row.pid == late->row.pid;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct scan *scan = context;
	const struct analysis *analysis = scan->analysis;

	if (sample->step_index == NO_STEP || sample->row.waiting ||
	    sample->row.state == THREAD_RUNNABLE || !scan->is_worker[sample->thread->index])
		return;
	const struct step *step = timeline_step(
		timeline_of_host(analysis->timeline, sample->thread->host), sample->step_index);

	if (sample->row.time_ns < step->start_ns + step->serial_ns)
		return;
	slow_pool_add(&scan->pool, analysis, sample);
	array_each(struct explanation, explanation, scan->explanations) {
		bool is_its_own = explanation->candidate->kind == KIND_CPU
					  ? sample->core == explanation->core
					  : sample->thread->index == explanation->thread;

		if (explanation->diff.stacks &&
		    is_compared(scan, explanation, sample->step_index) &&
		    is_peer(analysis, explanation, sample->thread))
			stack_diff_add(&explanation->diff, sample,
				       is_its_own && is_late_in(analysis, explanation,
								sample->step_index));
	}
}

/* Of those about one straggler, the first is kept: the one that looked at it in the fittest way. */
static int by_fitness(const void *first, const void *second)
{
	const struct explanation *a = first, *b = second;
	int fitness[2];

	for (int i = 0; i < 2; i++) {
		const struct explanation *explanation = i ? b : a;

		fitness[i] = 16 * explanation->straggler.everywhere +
			     8 * (explanation->candidate->kind == KIND_HOST) +
			     4 * (explanation->candidate->kind == explanation->straggler.kind) +
			     2 * (explanation->candidate->sign != SIGN_DISTURBED) +
			     explanation->of_main_source;
	}
	int order = fitness[0] != fitness[1] ? fitness[1] - fitness[0]
					     : stragglers_worst_first(&a->straggler, &b->straggler);

	return order ? order
		     : COMPARE(key_pair(a->candidate->kind, a->candidate->who),
			       key_pair(b->candidate->kind, b->candidate->who));
}

static bool repeats(const struct explanation *explanation, const struct explanation *kept)
{
	bool same_thread = explanation->thread == kept->thread,
	     same_core = explanation->core == kept->core;

	if (explanation->part != kept->part ||
	    (part_is_own(kept->part) && explanation->straggler.among != kept->straggler.among))
		return false;
	if (kept->straggler
		    .everywhere) /* a CPU that is far worse off than the rest is another matter */
		return explanation->straggler.everywhere || kept->part == PART_THROTTLED;
	if (kept->part == PART_THROTTLED || kept->straggler.kind == KIND_HOST)
		return core_host(explanation->core) == core_host(kept->core);
	return kept->straggler.kind == KIND_CPU ? same_core : same_thread;
}

/* With more workers than CPUs, all take turns. Only a core with more than its share stands out. */
static bool is_just_crowded(const struct analysis *analysis, const struct explanation *explanation)
{
	const struct candidate *candidate = explanation->candidate;

	return explanation->part == PART_PREEMPTED &&
	       explanation->straggler.delayed_by_role == ROLE_TARGET &&
	       analysis->diagnosis->steps.workers > analysis->diagnosis->run.cpus &&
	       !(candidate->kind == KIND_CPU && candidate->sign == SIGN_STEADY);
}

/* A host is the straggler only if most of its workers are late. Else the finding is about one. */
static bool is_just_one_of_host(const struct analysis *analysis,
				const struct explanation *explanation)
{
	const struct site_sums *of_host = &explanation->candidate->sums;
	int64_t excess_ns = of_host->by_part[explanation->part].all.excess_ns / of_host->all.steps;
	int64_t late_steps = 0, steps = 0;

	if (explanation->candidate->kind != KIND_HOST)
		return false;
	table_each(struct pairing, pairing, analysis->step_sums.pairings) {
		if (core_host(pairing->key) != explanation->candidate->who)
			continue;
		steps += pairing->steps;
		if (pairing->excess_ns[explanation->part] / pairing->steps >
		    excess_ns / HOST_LATENESS_DIVISOR)
			late_steps += pairing->steps;
	}
	return 2 * late_steps <= steps;
}

/* It stays among the parts of the larger finding. */
static bool is_side_effect(const struct explanation *explanation, const GPtrArray *all)
{
	if (explanation->part != PART_RUNNING || explanation->in_own_code)
		return false;
	for (guint i = 0; i < all->len; i++) {
		const struct explanation *other = all->pdata[i];
		bool same_place = other->straggler.kind == KIND_CPU
					  ? other->core == explanation->core
					  : other->thread == explanation->thread;

		if (same_place && other->part != PART_RUNNING && !other->straggler.everywhere &&
		    (double)explanation->excess_ns < SIDE_EFFECT_SHARE * (double)other->excess_ns)
			return true;
	}
	return false;
}

static void keep_distinct(struct analysis *analysis, GArray *explanations)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	g_array_sort(explanations, by_fitness);
	array_each(struct explanation, explanation, explanations) {
		bool dropped = is_just_crowded(analysis, explanation) ||
			       is_just_one_of_host(analysis, explanation);

		for (guint i = 0; i < kept->len; i++)
			dropped |= repeats(explanation, kept->pdata[i]);
		if (!dropped)
			g_ptr_array_add(kept, explanation);
	}
	for (guint i = 0; i < kept->len; i++) {
		const struct explanation *explanation = kept->pdata[i];

		if (!is_side_effect(explanation, kept))
			g_array_append_val(analysis->diagnosis->stragglers, explanation->straggler);
	}
	g_array_sort(analysis->diagnosis->stragglers, stragglers_worst_first);
}

/* What hits all comes first, lest the many that it hits crowd it out. */
static int by_excess(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	int64_t a_ns = a->sums.by_part[a->part].all.excess_ns;
	int64_t b_ns = b->sums.by_part[b->part].all.excess_ns;

	if (a->common_gain_ns != b->common_gain_ns)
		return COMPARE(b->common_gain_ns, a->common_gain_ns);
	if (a_ns != b_ns)
		return COMPARE(b_ns, a_ns);
	return COMPARE(key_pair(a->part * KIND_COUNT + a->kind, a->who),
		       key_pair(b->part * KIND_COUNT + b->kind, b->who));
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

void find_stragglers(struct analysis *analysis)
{
	g_autoptr(GArray) candidates = find_candidates(analysis);
	g_autoptr(GArray) explanations = array_of(struct explanation);
	g_autofree bool *is_worker = g_new0(bool, analysis->job->threads->len);
	struct scan scan = { analysis, explanations, .spread = spread_of(analysis),
			     .is_worker = is_worker };

	g_array_sort(candidates, by_excess);
	g_array_set_size(explanations, MIN(candidates->len, MAX_EXPLAINED));
	for (guint i = 0; i < explanations->len; i++) {
		struct explanation *explanation =
			&g_array_index(explanations, struct explanation, i);

		explanation_open(explanation, analysis,
				 &g_array_index(candidates, struct candidate, i));
		count_shares(&scan, explanation);
	}
	table_each(struct site_sums, at_site, analysis->step_sums.by_site)
		if (site_sums_kind(at_site) == KIND_THREAD)
			is_worker[site_sums_who(at_site)] = true;
	slow_pool_open(&scan.pool, analysis, scan.spread);
	if (explanations->len || analysis->diagnosis->slow_steps.count)
		spread_scan(analysis, scan.spread, add_sample, &scan);
	slow_pool_close(&scan.pool, analysis);
	array_each(struct explanation, explanation, explanations)
		explanation_close(explanation, analysis);
	keep_distinct(analysis, explanations);
	analysis->diagnosis->steps.pattern = pattern_of(analysis->diagnosis);
}
