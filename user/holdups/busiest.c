#include "holdups/busiest.h"

#include <math.h>

/* Of the busiest ones' time at work. Two cores of one machine can differ by nearly as much. */
#define MIN_LEAD 0.12

/* In standard errors, on top of what the largest of so many has by chance. */
#define BEYOND_CHANCE 2.5

/* All are shares of the stretch. */
struct load {
	uint32_t thread;
	double own, demand;
	double variance; /* of `own`, from sampling */
};

/* The kernel's times are exact, but samples say how much of each was work. */
static double variance_of(const struct thread_account *thread)
{
	double running_ns = thread->part_ns[PART_RUNNING], count = (double)thread->samples;
	double useful = (ratio(thread->useful_ns, running_ns) * count + 0.5) / (count + 1);

	return running_ns * running_ns * MAX(useful * (1 - useful), 0) / (count + 1);
}

static int by_most_work(const void *first, const void *second)
{
	const struct load *a = first, *b = second;

	return COMPARE(b->own, a->own) ?: COMPARE(a->thread, b->thread);
}

/* A thread's sleeps are divided into work and waiting by samples too. */
static void add_sleep_variance(const struct company *company, double *variances)
{
	guint count = company->analysis->account->threads->len;
	g_autofree double *slept = g_new0(double, count), *squares = g_new0(double, count);

	array_each(struct work, work, company->works) {
		slept[work->thread] += work->sleeps ? work->share : 0;
		squares[work->thread] += work->sleeps ? work->share * work->share : 0;
	}
	for (guint i = 0; i < count; i++)
		variances[i] += squares[i] * MAX(1 - slept[i], 0);
}

static GArray *list_loads(const struct company *company)
{
	const struct account *account = company->analysis->account;
	g_autofree double *variances = g_new0(double, account->threads->len);
	double stretch_ns = company->stretch_ns;
	GArray *loads = array_of(struct load);

	add_sleep_variance(company, variances);
	array_each(struct thread_account, thread, account->threads) {
		uint32_t index = thread->thread->index;
		struct load load = { .thread = index,
				     .own = own_work_of(thread) / stretch_ns,
				     .demand = demand_for(thread) / stretch_ns,
				     .variance = variances[index] +
						 variance_of(thread) / stretch_ns / stretch_ns };

		if (thread->is_worker)
			g_array_append_val(loads, load);
	}
	g_array_sort(loads, by_most_work);
	return loads;
}

static struct load mean_of(const struct load *loads, guint count)
{
	struct load mean = { 0 };

	for (guint i = 0; i < count; i++) {
		mean.own += loads[i].own / count;
		mean.demand += loads[i].demand / count;
		mean.variance += loads[i].variance / count;
	}
	return mean;
}

/* The largest of many noisy values is too large. It is drawn in by the noise's part in them. */
static struct load runner_up(const struct load *loads, guint count)
{
	struct load mean = mean_of(loads, count);
	double spread = 0;

	for (guint i = 0; i < count; i++)
		spread += (loads[i].own - mean.own) * (loads[i].own - mean.own) / MAX(count - 1, 1);
	double real = sqrt(MAX(1 - ratio(mean.variance, spread), 0));

	return (struct load){ .own = mean.own + real * (loads[0].own - mean.own),
			      .demand = mean.demand + real * (loads[0].demand - mean.demand),
			      .variance = loads[0].variance };
}

/* One that only makes up for a peer that is kept from its CPU has no lead in its demand. */
static bool leads(const struct load *top, guint count, const struct load *next, guint all)
{
	double noise = sqrt(top->variance / count + next->variance);

	return top->own - next->own >= MIN_LEAD * top->own &&
	       top->demand - next->demand >= MIN_LEAD * top->demand &&
	       top->own - next->own >= (BEYOND_CHANCE + sqrt(log(all))) * noise;
}

struct busiest find_busiest(const struct company *company, int64_t most)
{
	g_autoptr(GArray) sorted = list_loads(company);
	const struct load *loads = (const void *)sorted->data;
	struct busiest busiest = { .holds = g_new0(bool, company->analysis->job->threads->len) };
	guint count = 0;

	/* The cut is at the widest gap. */
	for (guint i = 1; i < sorted->len && i <= most; i++)
		if (!count ||
		    loads[i - 1].own - loads[i].own > loads[count - 1].own - loads[count].own)
			count = i;
	if (!count)
		return busiest;
	struct load top = mean_of(loads, count),
		    next = runner_up(loads + count, sorted->len - count);

	if (!leads(&top, count, &next, sorted->len))
		return busiest;
	for (guint i = 0; i < count; i++)
		busiest.holds[loads[i].thread] = true;
	busiest.count = count;
	busiest.busy = MIN(top.demand, 1);
	busiest.next_busy = busiest.busy * next.own / top.own;
	return busiest;
}
