#include "stragglers/hybrid.h"

/* A rank that waits for the others for so much of its time is not what the job waits for. */
#define WAITS_ANYWAY 0.10

bool host_is_hybrid(const struct analysis *analysis, uint32_t host)
{
	if (analysis->timeline->source != SOURCE_MPI || !analysis->job->has_ranks)
		return false;
	array_each(struct site, site, timeline_of_host(analysis->timeline, host)->sites)
		if (site_is_within_process(site))
			return true;
	return false;
}

enum among late_among(const struct analysis *analysis, const struct site *site)
{
	if (!host_is_hybrid(analysis, 0))
		return AMONG_NONE;
	return site_is_within_process(site) ? AMONG_THREADS : AMONG_RANKS;
}

static GArray *copy_texts(struct diagnosis *diagnosis, const GArray *texts)
{
	GArray *copy = diagnosis_array(diagnosis, sizeof(char *));

	array_each(const char *, text, texts)
		g_array_append_vals(copy, &(const char *){ diagnosis_text(diagnosis, *text) }, 1);
	return copy;
}

void adopt_late_threads(struct diagnosis *diagnosis, const struct diagnosis *of_host)
{
	array_each(struct straggler, found, of_host->stragglers) {
		struct straggler copy = *found;

		if (found->among != AMONG_THREADS)
			continue;
		copy.place.host = diagnosis_text(diagnosis, found->place.host);
		copy.place.name = diagnosis_text(diagnosis, found->place.name);
		copy.delayed_by = diagnosis_text(diagnosis, found->delayed_by);
		copy.site = diagnosis_text(diagnosis, found->site);
		copy.functions = copy_texts(diagnosis, found->functions);
		copy.stack = copy_texts(diagnosis, found->stack);
		g_array_append_val(diagnosis->stragglers, copy);
	}
}

static bool rank_waits_anyway(const struct diagnosis *diagnosis, int64_t rank)
{
	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->place.rank == rank && thread->steps)
			return (double)thread->waiting_ns >=
			       WAITS_ANYWAY * (double)thread->steps_ns;
	return false;
}

/* Where other ranks have late threads too, one change mends them all. */
static double most_to_gain(const struct diagnosis *diagnosis, int64_t rank)
{
	double among_ranks = 0;

	if (rank_waits_anyway(diagnosis, rank))
		return 0;
	array_each(struct straggler, other, diagnosis->stragglers) {
		if (other->among == AMONG_THREADS && other->place.rank != rank)
			return 1;
		if (other->among == AMONG_RANKS && other->place.rank == rank)
			among_ranks += other->saving;
	}
	return among_ranks;
}

void cap_savings_within_ranks(struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	array_each(struct straggler, straggler, diagnosis->stragglers) {
		if (straggler->among != AMONG_THREADS || straggler->everywhere ||
		    diagnosis->steps.workers < 2)
			continue;
		straggler->saving =
			MIN(straggler->saving, most_to_gain(diagnosis, straggler->place.rank));
		straggler->shared_saving = MIN(straggler->shared_saving, straggler->saving);
	}
}
