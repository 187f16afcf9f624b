/* There are more busy threads than their CPUs, or than their quota. */
#include <math.h>

#include "account/crowds.h"
#include "findings/detector.h"
#include "findings/pools.h"
#include "findings/wording.h"

#define POOLS_NAMED 4

static const struct thread_row *first_thread(const struct crowd *crowd)
{
	return &((const struct thread_account *)crowd->threads->pdata[0])->thread->row;
}

static const char *cpus_in_words(struct diagnosis *diagnosis, double cpus)
{
	return diagnosis_format(diagnosis, "%.3g CPU%s", cpus, cpus == 1 ? "" : "s");
}

/* "3 busy threads (1 of OpenMP, 1 of OpenBLAS, the main thread)" */
static const char *threads_in_words(struct diagnosis *diagnosis, const struct crowd *crowd,
				    const GArray *pools)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (crowd->threads->len == 1)
		return diagnosis_format(diagnosis, "The busy thread %u (%s)",
					first_thread(crowd)->tid,
					short_name(diagnosis, first_thread(crowd)->name));
	if (pools->len == 1)
		return diagnosis_format(diagnosis, "%u busy threads %s", crowd->threads->len,
					g_array_index(pools, struct pool, 0).name);
	g_string_printf(text, "%u busy threads (", crowd->threads->len);
	for (guint i = 0; i < MIN(pools->len, POOLS_NAMED); i++) {
		const struct pool *pool = &g_array_index(pools, struct pool, i);

		g_string_append(text, i ? ", " : "");
		if (pool->is_main && pool->threads == 1)
			g_string_append(text, "the main thread");
		else
			g_string_append_printf(text, "%" PRId64 " %s", pool->threads, pool->name);
	}
	g_string_append(text, pools->len > POOLS_NAMED ? " and others)" : ")");
	return diagnosis_text(diagnosis, text->str);
}

static guint count_processes(const struct crowd *crowd)
{
	g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < crowd->threads->len; i++) {
		const struct thread_account *thread = crowd->threads->pdata[i];

		g_hash_table_add(pids, GUINT_TO_POINTER(thread->thread->row.pid));
	}
	return g_hash_table_size(pids);
}

/* To follow "To run fewer threads, ". A pool inside another needs no threads of its own. */
static const char *how_to_run_fewer(struct diagnosis *diagnosis, const struct crowd *crowd,
				    const GArray *pools)
{
	const struct pool *chosen = NULL;
	int64_t others = 0;

	array_each(struct pool, pool, pools) {
		others += !pool->is_main;
		if (pool->setting && (!chosen || pool->is_inner > chosen->is_inner))
			chosen = pool;
	}
	if (!chosen)
		return diagnosis_format(diagnosis, "start no more than %.0f",
					MAX(floor(crowd->cpus), 1));
	double each = chosen->is_inner && others > 1 ? 1 : crowd->cpus / count_processes(crowd);

	return diagnosis_format(diagnosis, "set `%s=%.0f`", chosen->setting, MAX(floor(each), 1));
}

struct words {
	const char *fact, *remedy, *rule, *action;
};

static struct words about_quota(struct diagnosis *diagnosis, const struct crowd *crowd,
				const char *threads, const char *fewer)
{
	const char *file = first_thread(crowd)->quota_file;

	return (struct words){
		.fact = diagnosis_format(diagnosis, "%s %s a quota of %s.", threads,
					 crowd->threads->len > 1 ? "share" : "has",
					 cpus_in_words(diagnosis, crowd->cpus)),
		.remedy = "Lifting the quota",
		.rule = "cpu-quota",
		.action = diagnosis_format(
			diagnosis, "Raise the quota in %s.%s",
			*file ? file : "the cgroup's cpu.max (v1: cpu.cfs_quota_us)",
			crowd->threads->len > 1
				? diagnosis_format(diagnosis,
						   " If it must stay, fewer threads waste less of "
						   "it: %s.",
						   fewer)
				: ""),
	};
}

static struct words about_binding(struct diagnosis *diagnosis, const struct crowd *crowd,
				  const char *threads, G_GNUC_UNUSED const char *fewer)
{
	return (struct words){
		.fact = diagnosis_format(diagnosis, "%s are bound to CPU%s %s, while %s.", threads,
					 crowd->cpus == 1 ? "" : "s",
					 short_name(diagnosis, first_thread(crowd)->allowed_cpus),
					 crowd->idle_cpus < 1.5 ? "another is idle"
								: "others are idle"),
		.remedy = "Letting them spread out",
		.rule = "shared-cpu",
		.action = "Widen the binding where it is set: `taskset`, `OMP_PLACES`, the cpuset, "
			  "`srun --cpus-per-task` or `mpirun --bind-to none`.",
	};
}

static struct words about_cpus(struct diagnosis *diagnosis, const struct crowd *crowd,
			       const char *threads, const char *fewer)
{
	return (struct words){
		.fact = diagnosis_format(
			diagnosis, "%s take turns on %s, and spin away %s of that time.", threads,
			cpus_in_words(diagnosis, crowd->cpus), PERCENT(crowd->spun)),
		.remedy = "Running no more threads than CPUs",
		.rule = "shared-cpu",
		.action = diagnosis_format(diagnosis, "To run fewer threads, %s.", fewer),
	};
}

static void add_crowd(struct detections *detections, const struct crowd *crowd)
{
	static struct words (*const about[])(struct diagnosis *, const struct crowd *, const char *,
					     const char *) = {
		[LIMIT_QUOTA] = about_quota,
		[LIMIT_BINDING] = about_binding,
		[LIMIT_CPUS] = about_cpus,
	};
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct thread_account *first = crowd->threads->pdata[0];
	const GArray *pools = find_pools(detections->analysis, crowd->threads);
	struct words words =
		about[crowd->limit](diagnosis, crowd, threads_in_words(diagnosis, crowd, pools),
				    how_to_run_fewer(diagnosis, crowd, pools));
	struct finding *finding =
		finding_add(detections, FINDING_OVERSUBSCRIBED, diagnosis->efficiency.evidence);
	struct place place =
		analysis_place(detections->analysis, first->thread->index, first->core);

	finding->cause = crowd->limit == LIMIT_QUOTA ? CAUSE_THROTTLED : CAUSE_PREEMPTED;
	finding->place.host = place.host;
	if (crowd->limit != LIMIT_QUOTA && crowd->cpus == 1)
		finding->place.cpu = place.cpu;
	finding->saving = crowd->saving;
	if (crowd->spun >= MUCH_WAITING)
		finding->waits_in = diagnosis_array(diagnosis, sizeof(char *));
	finding->text = diagnosis_format(diagnosis, "%s%s%s %s would save %s of the time.",
					 diagnosis->run.hosts > 1 ? place.host : "",
					 diagnosis->run.hosts > 1 ? ": " : "", words.fact,
					 words.remedy, PERCENT(crowd->saving));
	finding_advise(detections, finding, words.rule, words.fact, words.action);
}

void detect_oversubscription(struct detections *detections)
{
	array_each(struct crowd, crowd, detections->analysis->account->crowds)
		add_crowd(detections, crowd);
}
