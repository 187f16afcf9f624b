/*
 * The work that a team's other workers wait for. Someone is always last, so it takes more to be
 * late: code that is last more often than shared code can be, or a thread that works more than its
 * peers, or a wait too long for chance and for whatever disturbed the job.
 */
#include "holdups/last.h"

/* Of the stretch: the least saving for the first two of those, and for the third. */
#define MIN_SAVING 0.05
#define MIN_PLAIN_SAVING 0.15

/* Code that every worker runs has, on average, at most half of the others waiting for it. */
#define SHARED_CODE_BOUND 0.5

/* Among this many workers, one may be late by chance in the code that all run. */
#define LATE_ONE_IN 8

/* Of the stretch. A server whose workers wait for requests has no late one. */
#define MIN_AT_WORK 0.7
#define MIN_PLAIN_AT_WORK 0.9

static struct vote *vote_on_late_work(const struct search *search, double span_rounds)
{
	struct vote *votes = vote_on_waiting(search->company, span_rounds);

	for (guint i = 0; i < search->company->works->len; i++)
		votes[i].weight *= !search->settled[i];
	return votes;
}

/* The path, too, can pass through only one of the workers that run the same code. */
static bool is_beyond_shared_code(const struct search *search, const struct vote *votes,
				  const bool *chosen)
{
	struct tally waited = { 0 }, critical = { 0 };

	for (guint i = 0; i < search->company->works->len; i++) {
		const struct work *work = work_at(search->company, i);

		if (!chosen[i])
			continue;
		tally_add(&waited, votes[i], work->share);
		tally_add(&critical, (struct vote){ .value = work->critical, .weight = 1 },
			  work->share);
	}
	return MAX(tally_least_mean(&waited), tally_least_mean(&critical)) > SHARED_CODE_BOUND;
}

/* Where nothing is chosen yet, all the works of these threads are; or with NULL, of any. */
static void choose_threads(const struct search *search, const bool *threads, bool *chosen)
{
	for (guint i = 0; i < search->company->works->len; i++)
		chosen[i] = !search->settled[i] &&
			    (!threads || threads[work_at(search->company, i)->thread]);
}

static bool is_by_busiest(const struct search *search, const struct busiest *busiest,
			  const bool *chosen)
{
	double lead = 0;

	for (guint i = 0; i < search->company->works->len; i++) {
		const struct work *work = work_at(search->company, i);

		lead += !chosen[i] ? 0 : busiest->holds[work->thread] ? work->share : -work->share;
	}
	return lead > 0;
}

/* Time alone may also be time that the others spent at a lock, or waiting for a device. */
static struct estimate capped_by_waiting(const struct search *search, struct estimate cost)
{
	struct estimate waited =
		time_waited(search->company, (int64_t)cost.threads, search->serial);

	cost.share = MIN(cost.share, waited.share + 2 * cost.error);
	return cost;
}

static void find_in_exact_company(struct search *search, const struct busiest *busiest)
{
	const struct company *company = search->company;
	g_autofree struct vote *votes = vote_on_late_work(search, LONG_SPAN_ROUNDS);
	g_autofree bool *chosen = no_works(search);
	bool by_code = split_by_code(company, search->code, votes, 0, chosen);
	bool own_code = by_code && is_beyond_shared_code(search, votes, chosen);
	bool by_thread = busiest->count && (!own_code || is_by_busiest(search, busiest, chosen));
	bool plain = !own_code && !by_thread;

	if (!own_code)
		choose_threads(search, by_thread ? busiest->holds : NULL, chosen);
	struct estimate cost = capped_by_waiting(
		search,
		time_alone(company, chosen, MAX(company->cpus / (plain ? LATE_ONE_IN : 2), 1)));

	/* The kernel has timed the wait of a lone peer exactly. */
	if (own_code && company->width == 2)
		cost = cost_beside_waiting(search, chosen, 1);
	if (least_of(cost) < (plain ? MIN_PLAIN_SAVING + company->disturbed : MIN_SAVING) ||
	    share_at_work(company, 1) < (plain ? MIN_PLAIN_AT_WORK : MIN_AT_WORK) ||
	    !works_side_by_side(company) || (!own_code && search->steps_time_it))
		return;
	holdup_add(search, FINDING_STRAGGLER, chosen, cost)->own_code = own_code;
}

/* Only a sample's neighbours say whether the others spun meanwhile. */
static bool find_by_neighbours(struct search *search, double span_rounds)
{
	const struct company *company = search->company;
	g_autofree struct vote *votes = vote_on_late_work(search, span_rounds);
	g_autofree bool *chosen = no_works(search);

	if (!split_by_code(company, search->code, votes, 0, chosen))
		return false;
	bool own_code = is_beyond_shared_code(search, votes, chosen);
	struct estimate cost = cost_beside_waiting(search, chosen, 1);

	/* A neighbour that is half a step away spins just when shared code runs. */
	if ((!own_code && (span_rounds > SHORT_SPAN_ROUNDS || search->steps_time_it)) ||
	    least_of(cost) < (own_code ? MIN_SAVING : MIN_PLAIN_SAVING + company->disturbed))
		return false;
	holdup_add(search, FINDING_STRAGGLER, chosen, cost)->own_code = true;
	return true;
}

static bool find_by_any_neighbours(struct search *search)
{
	return find_by_neighbours(search, LONG_SPAN_ROUNDS) ||
	       find_by_neighbours(search, SHORT_SPAN_ROUNDS);
}

/* The late threads' lead says what they cost, and the code that they alone run says why. */
static void find_by_threads(struct search *search, const struct busiest *busiest)
{
	const struct company *company = search->company;
	g_autofree struct vote *votes = vote_on_threads(search, busiest->holds);
	g_autofree bool *chosen = no_works(search);
	struct estimate cost = time_waited(company, busiest->count, search->serial);
	double lead = busiest->busy - busiest->next_busy;

	for (guint i = 0; i < company->works->len; i++)
		if (search->settled[i] && busiest->holds[work_at(company, i)->thread])
			lead -= work_at(company, i)->share / (double)busiest->count;
	cost.share = MIN(lead, cost.share + 2 * cost.error);
	bool own_code = split_by_code(company, search->code, votes, OWN_CODE, chosen);
	struct estimate taken = time_in(company, chosen, busiest->count);

	own_code &= 2 * taken.share >= cost.share;
	/* Late code that the threads run in uneven turns gives one of them a lead too. */
	if (!own_code && find_by_any_neighbours(search))
		return;
	if (own_code)
		cost.share =
			lesser_of(cost,
				  (struct estimate){
					  .share = MAX(taken.share, cost.share - 2 * taken.error),
					  .error = taken.error })
				.share;
	else
		choose_threads(search, busiest->holds, chosen);
	if (least_of(cost) >= MIN_SAVING && busiest->busy >= MIN_AT_WORK)
		holdup_add(search, FINDING_STRAGGLER, chosen, cost)->own_code = own_code;
}

/* In steps far shorter than a round, few samples have a close neighbour. */
static void find_by_size(struct search *search)
{
	const struct company *company = search->company;
	struct estimate waited = time_waited(company, 1, search->serial);
	g_autofree struct vote *votes = vote_on_late_work(search, SHORT_SPAN_ROUNDS);
	g_autofree bool *chosen = no_works(search);

	if (search->steps_time_it || least_of(waited) < MIN_PLAIN_SAVING + company->disturbed ||
	    !split_by_size(company, search->code, votes, waited.share, chosen))
		return;
	struct holdup *holdup = holdup_add(search, FINDING_STRAGGLER, chosen,
					   lesser_of(time_in(company, chosen, 1), waited));

	holdup->own_code = holdup->unconfirmed = true;
}

static void find_by_company(struct search *search, const struct busiest *busiest)
{
	const struct company *company = search->company;
	guint found = search->analysis->holdups->len;

	if (company_is_exact(company)) {
		find_in_exact_company(search, busiest);
		return;
	}
	if (spinners_take_turns(company))
		return;
	if (busiest->count && !search->steps_time_it)
		find_by_threads(search, busiest);
	if (search->analysis->holdups->len == found && !find_by_any_neighbours(search))
		find_by_size(search);
}

/* A load keeps waiters awake, queued for a CPU, so that the company may show nothing. */
static bool may_hide_late_work(const struct company *company)
{
	return company->disturbed > MIN_PLAIN_SAVING ||
	       (company_is_exact(company) && share_at_work(company, 1) >= MIN_AT_WORK);
}

static const char *first_function(const struct holdup *holdup)
{
	return holdup->functions->len ? g_array_index(holdup->functions, char *, 0) : NULL;
}

void find_late_work(struct search *search)
{
	GArray *holdups = search->analysis->holdups;
	g_auto(busiest_t) busiest = find_busiest(search->company, search->company->width / 2);
	guint index = holdups->len;

	find_by_company(search, &busiest);
	if (holdups->len == index) {
		if (may_hide_late_work(search->company))
			find_code_of_last(search, &busiest, MIN_PLAIN_SAVING);
		return;
	}
	struct holdup alone = g_array_index(holdups, struct holdup, index);
	const struct holdup *last =
		find_code_of_last(search, &busiest, MAX(alone.saving / 2, MIN_SAVING));

	if (!last)
		return;
	/* Where both name the same code, the time in which it ran alone is the better measure. */
	bool agree = alone.own_code && !alone.unconfirmed &&
		     !g_strcmp0(first_function(&alone), first_function(last));

	g_array_remove_index(holdups, index + agree);
}
