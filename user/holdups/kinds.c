#include "holdups/kinds.h"

#include <math.h>

#include "model/path.h"

/* Of the work in question, for one thread or one CPU to be the one that does it. */
#define MOST 0.75
#define NEARLY_ALL 0.95

struct share_of {
	int64_t key;
	double share;
};

static void add_share(GHashTable *table, int64_t key, double share)
{
	((struct share_of *)keyed_get(table, key, sizeof(struct share_of)))->share += share;
}

static struct share_of largest_in(GHashTable *table)
{
	struct share_of largest = { 0 };

	table_each(struct share_of, item, table)
		if (item->share > largest.share ||
		    (item->share == largest.share && item->key < largest.key))
			largest = *item;
	return largest;
}

static void say_who(const struct search *search, const bool *chosen, const double *weights,
		    struct holdup *holdup)
{
	g_autoptr(GHashTable) threads = keyed_table(g_free), cores = keyed_table(g_free);
	double all = 0, asleep = 0, on_cores = 0;

	for (guint i = 0; i < search->company->works->len; i++) {
		const struct work *work = work_at(search->company, i);
		double share = chosen[i] ? work->share * weights[i] : 0;

		add_share(threads, work->thread, share);
		all += share;
		asleep += work->sleeps ? share : 0;
		holdup->samples += chosen[i];
	}
	struct share_of thread = largest_in(threads);

	array_each(struct work, work, search->company->works)
		if (work->thread == thread.key) {
			add_share(cores, work->core, work->share);
			on_cores += work->share;
		}
	struct share_of core = largest_in(cores);

	holdup->place = analysis_place(search->analysis, thread.key, core.key);
	holdup->rotates = thread.share * (double)holdup->threads < MOST * all;
	holdup->one_cpu = core.share >= NEARLY_ALL * on_cores;
	holdup->asleep = 2 * asleep > all;
}

static struct holdup *add(const struct search *search, enum finding_kind kind, const bool *chosen,
			  struct estimate cost, bool as_far_as_alone)
{
	const struct company *company = search->company;
	struct analysis *analysis = search->analysis;
	bool exact = company_is_exact(company);
	g_autofree double *weights = g_new(double, company->works->len);
	struct holdup holdup = {
		.kind = kind,
		.evidence = exact && job_path_trust(analysis->job) == PATH_SOUND ? EVIDENCE_PATH
										 : EVIDENCE_SAMPLES,
		.threads = lround(cost.threads),
		.functions = diagnosis_array(analysis->diagnosis, sizeof(char *)),
		.saving = cost.share,
		.shared_saving = cost.share * MAX(1 - cost.threads / (double)company->cpus, 0),
	};

	for (guint i = 0; i < company->works->len; i++) {
		double alone = cost.threads / (double)level_of(company, work_at(company, i));

		weights[i] = exact && as_far_as_alone ? pow(MIN(alone, 1), 3) : 1;
	}
	say_who(search, chosen, weights, &holdup);
	if (holdup.asleep) {
		holdup.waiters = diagnosis_array(analysis->diagnosis, sizeof(int64_t));
		g_array_append_val(holdup.waiters, holdup.place.tid);
	}
	name_functions(search->code, chosen, weights, holdup.functions);
	g_array_append_val(analysis->holdups, holdup);
	return &g_array_index(analysis->holdups, struct holdup, analysis->holdups->len - 1);
}

struct holdup *holdup_add(const struct search *search, enum finding_kind kind, const bool *chosen,
			  struct estimate cost)
{
	return add(search, kind, chosen, cost, true);
}

struct holdup *holdup_add_in_company(const struct search *search, enum finding_kind kind,
				     const bool *chosen, struct estimate cost)
{
	return add(search, kind, chosen, cost, false);
}

struct estimate cost_beside_waiting(const struct search *search, const bool *chosen,
				    int64_t threads)
{
	return lesser_of(time_in(search->company, chosen, threads),
			 time_waited(search->company, threads, search->serial));
}

struct vote *vote_on_threads(const struct search *search, const bool *threads)
{
	struct vote *votes = g_new(struct vote, search->company->works->len);

	for (guint i = 0; i < search->company->works->len; i++)
		votes[i] = (struct vote){ .value = threads[work_at(search->company, i)->thread],
					  .weight = !search->settled[i] };
	return votes;
}
