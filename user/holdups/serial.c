/* What the thread that started the workers does alone, other than as one of them. */
#include "holdups/kinds.h"

/* Of the stretch. Less is not worth a word. */
#define MIN_SERIAL 0.03

/* Where we cannot see that they wait meanwhile, the others must wait for this share of its time. */
#define MIN_WAITED_SHARE 0.6

/* It moves from the waiting, where the account has had to leave it. */
static void book(struct efficiency *efficiency, double serial)
{
	double share = MIN(serial * (1 - 1 / (double)MAX(efficiency->cpus, 1)),
			   efficiency->lost[LOSS_WAITING]);

	efficiency->lost[LOSS_WAITING] -= share;
	efficiency->lost[LOSS_SERIAL] += share;
}

static struct estimate cost_of(const struct company *company, const bool *chosen)
{
	if (company_is_exact(company))
		return time_alone(company, chosen, 1);
	struct estimate taken = time_in(company, chosen, 1), waited = time_waited(company, 1, 0);

	return waited.share >= MIN_WAITED_SHARE * taken.share ? lesser_of(taken, waited)
							      : (struct estimate){ 0 };
}

void find_serial_section(struct search *search)
{
	const struct company *company = search->company;
	struct analysis *analysis = search->analysis;
	g_autofree bool *chosen = no_works(search);

	for (guint i = 0; i < company->works->len; i++) {
		chosen[i] = !search->settled[i] && is_outside_team(search->code, i);
		search->settled[i] |= chosen[i];
	}
	struct estimate cost = cost_of(company, chosen);

	search->serial = cost.share;
	/* Steps time serial sections themselves, unless they are those of ranks. */
	if ((analysis->account->by_steps && analysis->timeline->source != SOURCE_MPI) ||
	    least_of(cost) < MIN_SERIAL)
		return;
	holdup_add(search, FINDING_SERIAL, chosen, cost);
	book(&analysis->diagnosis->efficiency, cost.share);
}
