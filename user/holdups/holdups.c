#include "holdups/holdups.h"

#include "account/lock_waits.h"
#include "holdups/kinds.h"

/* Of the workers' time. With less waiting there is nothing to explain, and no sample is read. */
#define MIN_WAITING 0.02

static bool is_worth_reading(const struct analysis *analysis)
{
	const struct efficiency *efficiency = &analysis->diagnosis->efficiency;
	double waiting_ns = 0;

	array_each(struct thread_account, thread, analysis->account->threads)
		waiting_ns += thread->is_worker ? waiting_of(thread) : 0;
	return analysis->account->workers->len > 1 && efficiency->steady_ns >= MIN_JUDGED_NS &&
	       !analysis->diagnosis->pipeline.steps && !analysis->only_stacks_recorded &&
	       (efficiency->lost[LOSS_WAITING] + efficiency->lost[LOSS_SERIAL] >= MIN_WAITING ||
		waiting_ns >= MIN_WAITING * (double)efficiency->steady_ns *
				      (double)analysis->account->places);
}

static bool is_own_doing(enum cause cause)
{
	return causes[cause].shareable || cause == CAUSE_BLOCKED || cause == CAUSE_SLOW_CORE;
}

/* As in a loop around MPI_Test, which no probe sees. */
static bool waits_within_steps(const struct diagnosis *diagnosis)
{
	double waiting = diagnosis->efficiency.lost[LOSS_WAITING];

	return waiting >= 3 * MIN_WAITING && waiting > 2 * diagnosis->steps.waiting;
}

/* Of the steps' time: by how much the last worker's own work outlasted the next one's. */
static double own_lateness(const struct analysis *analysis)
{
	double gain_ns = 0;

	table_each(struct site_sums, at_site, analysis->step_sums.by_site)
		if (site_sums_kind(at_site) == KIND_THREAD && !site_sums_is_solo(at_site) &&
		    site_is_main(analysis->timeline,
				 timeline_site(analysis->timeline, site_sums_site(at_site))))
			gain_ns += (double)at_site->by_part[PART_RUNNING].all.gain_ns +
				   (double)at_site->by_part[PART_BLOCKED].all.gain_ns;
	return ratio(gain_ns, (double)analysis->diagnosis->steps.total_ns);
}

/* Steps say exactly who was late. Samples are asked only about what the steps leave open. */
static bool steps_explain_it(const struct analysis *analysis)
{
	double lateness = own_lateness(analysis), explained = 0;

	array_each(struct straggler, straggler, analysis->diagnosis->stragglers)
		explained +=
			straggler->site && is_own_doing(straggler->cause) ? straggler->saving : 0;
	return lateness < 3 * MIN_WAITING || 2 * explained > lateness;
}

/* The others also wait for a lock's holder and for a serial step, which have findings already. */
static void settle_known_work(const struct search *search)
{
	const struct lock_waits *locks = search->analysis->account->locks;
	const struct holdup *serial = holdup_of(search->analysis, FINDING_SERIAL);

	if (locks)
		array_each(const char *, name, locks->held_in)
			mark_works_in(search->code, *name, search->settled);
	if (serial)
		array_each(const char *, name, serial->functions)
			mark_works_in(search->code, *name, search->settled);
}

void find_holdups(struct analysis *analysis)
{
	if (analysis->account->by_steps)
		find_serial_steps(analysis);
	bool steps_time_it =
		analysis->account->by_steps && !waits_within_steps(analysis->diagnosis);

	if (!is_worth_reading(analysis) || (steps_time_it && steps_explain_it(analysis)))
		return;
	g_autoptr(company_t) company = company_read(analysis);

	if (!company->works->len || company->cpus < 2)
		return;
	g_autoptr(code_t) code = code_read(company);
	g_autofree bool *settled = g_new0(bool, company->works->len);
	struct search search = { .analysis = analysis,
				 .company = company,
				 .code = code,
				 .settled = settled,
				 .steps_time_it = steps_time_it };

	settle_known_work(&search);
	if (!analysis->account->by_steps && find_stage(&search))
		return;
	find_serial_section(&search);
	find_late_work(&search);
}
