#include "steps/worker.h"

void leg_add(struct leg *into, const struct leg *from)
{
	for (int part = 0; part < PART_COUNT; part++)
		into->part_ns[part] += from->part_ns[part];
	if (from->preempted_ns > into->preempted_ns) {
		into->preempted_by = from->preempted_by;
		into->preempted_ns = from->preempted_ns;
	}
	if (from->interrupt_ns > into->interrupt_ns) {
		into->interrupt = from->interrupt;
		into->interrupt_ns = from->interrupt_ns;
	}
	counted_work_add(&into->counted, &from->counted);
}

static void name_delays(struct leg *leg, const struct mark_record *mark)
{
	leg->preempted_by = mark->preempted_by;
	leg->preempted_ns = leg->part_ns[PART_PREEMPTED];
	leg->interrupt = mark->interrupt;
	leg->interrupt_ns = leg->part_ns[PART_INTERRUPTS];
}

static int64_t growth(uint64_t total, uint64_t before)
{
	return MAX((int64_t)(total - before), 0);
}

static struct leg take_totals(struct worker *worker, const struct mark_record *mark)
{
	const struct work_counts *now = &mark->work, *before = &worker->total_work;
	struct leg passed = {
		.counted = { .counted_ns = growth(now->counted_ns, before->counted_ns),
			     .instructions = growth(now->counts[WORK_INSTRUCTIONS],
						    before->counts[WORK_INSTRUCTIONS]),
			     .cycles = growth(now->counts[WORK_CYCLES],
					      before->counts[WORK_CYCLES]) },
	};

	for (int part = 0; part < PART_COUNT; part++) {
		passed.part_ns[part] = growth(mark->total_ns[part], worker->total_ns[part]);
		worker->total_ns[part] = (int64_t)mark->total_ns[part];
	}
	worker->total_work = *now;
	name_delays(&passed, mark);
	return passed;
}

void worker_advance(struct worker *worker, const struct mark_record *mark, int64_t released_ns)
{
	static const enum part involuntary[] = { PART_THROTTLED, PART_PREEMPTED, PART_STEAL,
						 PART_INTERRUPTS };
	int64_t time_ns = (int64_t)mark->header.time_ns;
	int64_t left_ns = MAX(time_ns - MAX(released_ns, worker->marked_ns), 0);
	struct leg passed = take_totals(worker, mark), lag = { 0 };
	bool waited = worker->waiting != NOT_WAITING;

	for (size_t i = 0; waited && i < G_N_ELEMENTS(involuntary); i++) {
		lag.part_ns[involuntary[i]] = MIN(passed.part_ns[involuntary[i]], left_ns);
		left_ns -= lag.part_ns[involuntary[i]];
	}
	name_delays(&lag, mark);
	for (enum level level = 0; level < LEVEL_COUNT; level++) {
		bool waits = waited && worker->waiting >= level;

		if (!worker->legs[level].generation)
			continue;
		leg_add(&worker->legs[level], waits ? &lag : &passed);
		worker->legs[level].waited |= waits;
	}
	if (!worker->arrived) /* else it has done no work since, and its lags add up */
		worker->lag = (struct leg){ 0 };
	leg_add(&worker->lag, &lag);
	worker->pid = mark->who.pid;
	worker->cpu = mark->who.cpu;
	worker->marked_ns = time_ns;
	worker->waiting = NOT_WAITING;
}

void worker_begin_leg(struct worker *worker, enum level level, int64_t start_ns,
		      uint32_t generation)
{
	worker->legs[level] = worker->lag;
	worker->legs[level].start_ns = start_ns;
	worker->legs[level].generation = generation;
}

struct arrival worker_arrival(const struct worker *worker, enum level level, struct call_site site)
{
	return (struct arrival){ .worker = worker->id,
				 .pid = worker->pid,
				 .cpu = worker->cpu,
				 .site = site,
				 .time_ns = worker->marked_ns,
				 .leg = worker->legs[level] };
}
