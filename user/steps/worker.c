#include "steps/worker.h"

static void add_to_leg(struct leg *leg, const int64_t *part_ns, const struct mark_record *mark)
{
	for (int part = 0; part < PART_COUNT; part++)
		leg->part_ns[part] += part_ns[part];
	if (part_ns[PART_PREEMPTED] > leg->preempted_ns) {
		leg->preempted_by = mark->preempted_by;
		leg->preempted_ns = part_ns[PART_PREEMPTED];
	}
	if (part_ns[PART_INTERRUPTS] > leg->interrupt_ns) {
		leg->interrupt = mark->interrupt;
		leg->interrupt_ns = part_ns[PART_INTERRUPTS];
	}
}

void worker_advance(struct worker *worker, const struct mark_record *mark, int64_t released_ns)
{
	static const enum part involuntary[] = { PART_THROTTLED, PART_PREEMPTED, PART_STEAL,
						 PART_INTERRUPTS };
	int64_t time_ns = (int64_t)mark->header.time_ns;
	int64_t left_ns = MAX(time_ns - MAX(released_ns, worker->marked_ns), 0);
	int64_t passed_ns[PART_COUNT], lag_ns[PART_COUNT] = { 0 };
	bool waited = worker->waiting != NOT_WAITING;

	for (int part = 0; part < PART_COUNT; part++) {
		passed_ns[part] = MAX((int64_t)mark->total_ns[part] - worker->total_ns[part], 0);
		worker->total_ns[part] = (int64_t)mark->total_ns[part];
	}
	for (size_t i = 0; waited && i < G_N_ELEMENTS(involuntary); i++) {
		lag_ns[involuntary[i]] = MIN(passed_ns[involuntary[i]], left_ns);
		left_ns -= lag_ns[involuntary[i]];
	}
	for (enum level level = 0; level < LEVEL_COUNT; level++) {
		bool waits = waited && worker->waiting >= level;

		if (!worker->legs[level].generation)
			continue;
		add_to_leg(&worker->legs[level], waits ? lag_ns : passed_ns, mark);
		worker->legs[level].waited |= waits;
	}
	if (!worker->arrived) /* else it has done no work since, and its lags add up */
		worker->lag = (struct leg){ 0 };
	add_to_leg(&worker->lag, lag_ns, mark);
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

struct arrival worker_arrival(const struct worker *worker, enum level level, uint64_t address)
{
	return (struct arrival){ worker->id, worker->pid,	worker->cpu,
				 address,    worker->marked_ns, worker->legs[level] };
}
