/* Sums the workers' time into shares that add up to 1. */
#include "account/stages.h"

/* The usual peak is the most workers that are alive together for this share of the stretch. */
#define PEAK_SHARE 0.05

struct change {
	int64_t time_ns;
	int step; /* 1 as a worker starts, -1 as it ends */
	const struct thread_account *worker;
};

struct totals {
	double useful_ns, lost_ns[LOSS_COUNT];
	double placed_useful_ns; /* of all places */
	double most_useful_ns;	 /* of any one place */
};

static int by_time(const void *first, const void *second)
{
	const struct change *a = first, *b = second;

	return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns)
					: COMPARE(a->step, b->step);
}

static GArray *changes_on(const struct account *account, uint32_t host)
{
	GArray *changes = array_of(struct change);

	array_each(struct thread_account, worker, account->threads) {
		struct change both[] = { { worker->life.from_ns, 1, worker },
					 { worker->life.until_ns, -1, worker } };

		if (worker->has_place && worker->thread->host == host && span_ns(worker->life))
			g_array_append_vals(changes, both, G_N_ELEMENTS(both));
	}
	g_array_sort(changes, by_time);
	return changes;
}

static int64_t usual_peak(const GArray *changes, struct span stretch)
{
	g_autofree int64_t *held_ns = g_new0(int64_t, changes->len / 2 + 1);
	int64_t alive = 0, since_ns = stretch.from_ns, peak = changes->len / 2;

	array_each(struct change, change, changes) {
		held_ns[alive] += change->time_ns - since_ns;
		since_ns = change->time_ns;
		alive += change->step;
	}
	for (; peak > 1 && (double)held_ns[peak] < PEAK_SHARE * (double)span_ns(stretch); peak--)
		held_ns[peak - 1] += held_ns[peak];
	return peak;
}

/* Each worker takes the first place that is free as it starts. */
static double most_useful_place(const GArray *changes)
{
	struct seat {
		int64_t taken_until_ns;
		double useful_ns;
	};
	g_autofree struct seat *seats = g_new0(struct seat, changes->len / 2 + 1);
	double most_ns = 0;

	array_each(struct change, change, changes) {
		struct seat *seat = seats;

		if (change->step < 0)
			continue;
		while (seat->taken_until_ns > change->time_ns)
			seat++;
		seat->taken_until_ns = change->worker->life.until_ns;
		seat->useful_ns += change->worker->useful_ns;
		most_ns = MAX(most_ns, seat->useful_ns);
	}
	return most_ns;
}

/* Books as much of the losses as there is room for, all in the same proportion. */
static void book(struct totals *totals, const double *lost_ns, double *room_ns)
{
	double all_ns = sum_of(lost_ns, LOSS_COUNT);
	double share = MIN(ratio(*room_ns, all_ns), 1);

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		totals->lost_ns[loss] += share * lost_ns[loss];
	*room_ns = MAX(*room_ns - all_ns, 0);
}

/*
 * With more workers than CPUs, their time is more than `room_ns`, the CPUs' time. Then what counts
 * is first what ran, then what kept it from a CPU, and only if CPUs were still idle, why it slept.
 */
static void book_host(struct totals *totals, const struct account *account, uint32_t host,
		      double room_ns)
{
	double taken_ns[LOSS_COUNT] = { 0 }, idle_ns[LOSS_COUNT] = { 0 };
	double queued_ns[LOSS_COUNT] = { 0 };

	array_each(struct thread_account, worker, account->threads) {
		if (!worker->is_worker || worker->thread->host != host)
			continue;
		totals->useful_ns += worker->useful_ns;
		room_ns -= worker->useful_ns;
		if (!worker->has_place)
			continue;
		totals->placed_useful_ns += worker->useful_ns;
		for (int loss = 0; loss < LOSS_COUNT; loss++) {
			double off_ns = MAX(worker->lost_ns[loss] - worker->spun_ns[loss], 0);
			bool is_taken = loss == LOSS_PREEMPTED || loss == LOSS_THROTTLED;
			double own = loss == LOSS_PREEMPTED ? ratio(worker->preempted_by_job_ns,
								    worker->part_ns[PART_PREEMPTED])
							    : 0;

			totals->lost_ns[loss] += worker->spun_ns[loss];
			room_ns -= worker->spun_ns[loss];
			(is_taken ? taken_ns : idle_ns)[loss] += (1 - own) * off_ns;
			queued_ns[loss] += own * off_ns;
		}
	}
	room_ns = MAX(room_ns, 0);
	book(totals, taken_ns, &room_ns);
	book(totals, idle_ns, &room_ns);
	book(totals, queued_ns, &room_ns);
	totals->lost_ns[LOSS_WAITING] += room_ns; /* of places that stood empty */
}

void sum_efficiency(struct analysis *analysis)
{
	struct account *account = analysis->account;
	struct efficiency *efficiency = &analysis->diagnosis->efficiency;
	struct totals totals = { 0 };

	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		g_autoptr(GArray) changes = changes_on(account, host);
		int64_t places = usual_peak(changes, account->stretches[host]);
		int64_t cpus = MIN(places, job_run(analysis->job, host)->cpus ?: places);

		account->places += places;
		efficiency->cpus += cpus;
		totals.most_useful_ns = MAX(totals.most_useful_ns, most_useful_place(changes));
		book_host(&totals, account, host,
			  (double)cpus * (double)span_ns(account->stretches[host]));
	}
	double all_ns = totals.useful_ns + sum_of(totals.lost_ns, LOSS_COUNT);

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		efficiency->lost[loss] = ratio(totals.lost_ns[loss], all_ns);
	if (!all_ns) /* no thread ever ran */
		efficiency->lost[LOSS_BLOCKED] = 1;
	efficiency->workers = account->places;
	efficiency->useful = ratio(totals.useful_ns, all_ns);
	efficiency->load_balance = totals.most_useful_ns
					   ? MIN(totals.placed_useful_ns / (double)account->places /
							 totals.most_useful_ns,
						 1)
					   : 1;
	efficiency->evidence = account->by_steps ? EVIDENCE_STEPS : EVIDENCE_SAMPLES;
}
