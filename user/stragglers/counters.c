#include "stragglers/counters.h"

/* Of its running time. Counts are taken only over spans with no context switch. */
#define MIN_COUNTED_SHARE 0.1

struct counted {
	struct counted_work work;
	int64_t running_ns;
};

static struct counted counted_of_peers(const struct analysis *analysis,
				       const struct candidate *candidate)
{
	struct counted peers = { 0 };

	table_each(struct site_sums, at_site, analysis->step_sums.by_site) {
		if (site_sums_kind(at_site) != candidate->kind || site_sums_is_solo(at_site) ||
		    site_sums_who(at_site) == candidate->who ||
		    !candidate->sites[site_sums_site(at_site)])
			continue;
		counted_work_add(&peers.work, &at_site->counted);
		peers.running_ns += at_site->part_ns[PART_RUNNING];
	}
	return peers;
}

static bool is_enough(struct counted counted)
{
	return counted.work.instructions > 0 && counted.work.cycles > 0 &&
	       (double)counted.work.counted_ns > MIN_COUNTED_SHARE * (double)counted.running_ns;
}

void judge_by_counters(const struct analysis *analysis, const struct candidate *candidate,
		       struct straggler *straggler)
{
	struct counted own = { .work = candidate->sums.counted,
			       .running_ns = candidate->sums.part_ns[PART_RUNNING] };
	struct counted peers = counted_of_peers(analysis, candidate);
	int64_t usual_ns = candidate->sums.by_part[PART_RUNNING].usual_ns;

	if (!is_enough(own) || !is_enough(peers) || usual_ns <= 0)
		return;
	double longer = (double)own.running_ns / (double)usual_ns;
	double scale = longer * (double)peers.work.counted_ns / (double)own.work.counted_ns;

	straggler->instructions =
		scale * (double)own.work.instructions / (double)peers.work.instructions;
	straggler->cycles = scale * (double)own.work.cycles / (double)peers.work.cycles;
	if (straggler->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
		straggler->cause = 2 * (straggler->instructions - 1) >= longer - 1
					   ? CAUSE_MORE_WORK
					   : CAUSE_SLOW_CORE;
}
