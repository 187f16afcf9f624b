#include "analysis/dryness.h"

#include <math.h>

/* For all of a job's gauges together. Strict, since neighbouring steps are not independent. */
#define MAX_CHANCE 0.001

/* In a long run even a trifle is significant. */
#define MIN_SLOWDOWN 0.1
#define MIN_SAVING 0.02

static int64_t excess_of(const struct gauged_span *span)
{
	return span->duration_ns - span->usual_ns;
}

static int by_excess(const void *a, const void *b)
{
	return COMPARE(excess_of(a), excess_of(b));
}

/* The Mann-Whitney test: ranks keep one hiccup in a dry step from deciding it. */
static double chance_of_ranks(GArray *spans, double dry, double fed)
{
	const struct gauged_span *all = (const void *)spans->data;
	double rank_sum = 0;

	g_array_sort(spans, by_excess);
	for (guint first = 0, end = 0; first < spans->len; first = end) {
		double dry_ties = 0;

		for (; end < spans->len && by_excess(&all[first], &all[end]) == 0; end++)
			dry_ties += all[end].dry;
		rank_sum += dry_ties * ((double)first + 1 + end) / 2;
	}
	double surplus = rank_sum - dry * (dry + fed + 1) / 2;

	return erfc(surplus / sqrt(dry * fed * (dry + fed + 1) / 12) / M_SQRT2) / 2;
}

void judge_dryness(struct gauge *gauge, GArray *spans, guint gauges)
{
	struct {
		double count, total_ns, excess_ns;
	} dry = { 0 }, fed = { 0 };

	array_each(struct gauged_span, span, spans) {
		typeof(dry) *side = span->dry ? &dry : &fed;

		side->count++;
		side->total_ns += (double)span->duration_ns;
		side->excess_ns += (double)excess_of(span);
	}
	if (!dry.count || !fed.count)
		return;
	double dry_ns = dry.total_ns / dry.count;
	double longer_ns = MIN(dry.excess_ns / dry.count - fed.excess_ns / fed.count, dry_ns);
	double saving = ratio(longer_ns * dry.count, dry.total_ns + fed.total_ns);

	gauge->dry_ns = (int64_t)dry_ns;
	gauge->fed_ns = (int64_t)(dry_ns - longer_ns);
	gauge->starves = longer_ns >= MIN_SLOWDOWN * (double)gauge->fed_ns &&
			 saving >= MIN_SAVING &&
			 chance_of_ranks(spans, dry.count, fed.count) <= MAX_CHANCE / gauges;
	if (!gauge->starves)
		return;
	gauge->lost_ns = (int64_t)MIN(longer_ns * dry.count, (double)(INT64_MAX / 2));
	gauge->saving = saving;
}
