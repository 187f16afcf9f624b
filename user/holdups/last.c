/*
 * What runs while the others wait need not be what made its thread late: a task that begins with
 * extra work ends, alone, in the code that all run. So this looks for code that only the worker who
 * comes last runs, at whatever time in the step.
 */
#include "holdups/last.h"

#include "model/path.h"

/* A sample that votes at least this much is taken to have been alone. */
#define ALONE 0.9
#define SURE 0.3

static struct vote *vote_on_path(const struct search *search)
{
	const struct company *company = search->company;
	struct vote *votes = g_new(struct vote, company->works->len);

	for (guint i = 0; i < company->works->len; i++)
		votes[i] = (struct vote){ .value = work_at(company, i)->critical,
					  .weight = !search->settled[i] };
	return votes;
}

/* Spinning neighbours mislead while the others arrive, but then their works lie in between. */
static bool is_alone(const struct company *company, guint index, struct vote vote)
{
	return vote.value >= ALONE && vote.weight >= SURE &&
	       (company_is_exact(company) ||
		(index && work_at(company, index - 1)->thread == work_at(company, index)->thread));
}

/* Whoever is next seen alone is taken to end the step. That needs some samples in each step. */
static struct vote *vote_on_next_alone(const struct search *search)
{
	const struct company *company = search->company;
	struct vote *votes = vote_on_waiting(company, LONG_SPAN_ROUNDS);
	int64_t last = -1;

	for (guint i = company->works->len; i--;) {
		uint32_t thread = work_at(company, i)->thread;

		if (!search->settled[i] && is_alone(company, i, votes[i]))
			last = thread;
		votes[i] = (struct vote){ .value = thread == last, .weight = !search->settled[i] };
	}
	return votes;
}

/* It frees the votes. */
static struct holdup *add_own_code(const struct search *search, struct vote *votes, int64_t threads,
				   double least_saving)
{
	g_autofree struct vote *owned = votes;
	g_autofree bool *chosen = no_works(search);

	if (!split_by_code(search->company, search->code, owned, OWN_CODE, chosen))
		return NULL;
	struct estimate cost = cost_beside_waiting(search, chosen, threads);

	if (least_of(cost) < least_saving)
		return NULL;
	struct holdup *holdup = holdup_add_in_company(search, FINDING_STRAGGLER, chosen, cost);

	holdup->own_code = true;
	return holdup;
}

struct holdup *find_code_of_last(const struct search *search, const struct busiest *busiest,
				 double least_saving)
{
	const struct company *company = search->company;
	struct holdup *holdup = NULL;

	if (!works_side_by_side(company))
		return NULL;
	if (job_path_trust(search->analysis->job) == PATH_SOUND)
		holdup = add_own_code(search, vote_on_path(search), 1, least_saving);
	if (holdup)
		holdup->evidence = EVIDENCE_PATH;
	if (holdup || spinners_take_turns(company))
		return holdup;
	if (busiest->count)
		holdup = add_own_code(search, vote_on_threads(search, busiest->holds),
				      busiest->count, least_saving);
	return holdup ?: add_own_code(search, vote_on_next_alone(search), 1, least_saving);
}
