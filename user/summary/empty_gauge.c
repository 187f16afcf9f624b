#include "summary/empty_gauge.h"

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

/* The Mann-Whitney test: ranks keep one hiccup in an empty step from deciding it. */
static double chance_of_ranks(GArray *spans, double empty, double filled)
{
	const struct gauged_span *all = (const void *)spans->data;
	double rank_sum = 0;

	g_array_sort(spans, by_excess);
	for (guint first = 0, end = 0; first < spans->len; first = end) {
		double empty_ties = 0;

		for (; end < spans->len && by_excess(&all[first], &all[end]) == 0; end++)
			empty_ties += all[end].empty;
		rank_sum += empty_ties * ((double)first + 1 + end) / 2;
	}
	double surplus = rank_sum - empty * (empty + filled + 1) / 2;

	return erfc(surplus / sqrt(empty * filled * (empty + filled + 1) / 12) / M_SQRT2) / 2;
}

void judge_empty_gauge(struct gauge *gauge, GArray *spans, guint gauges)
{
	struct {
		double count, total_ns, excess_ns;
	} empty = { 0 }, filled = { 0 };

	array_each(struct gauged_span, span, spans) {
		typeof(empty) *side = span->empty ? &empty : &filled;

		side->count++;
		side->total_ns += (double)span->duration_ns;
		side->excess_ns += (double)excess_of(span);
	}
	if (!empty.count || !filled.count)
		return;
	double empty_ns = empty.total_ns / empty.count;
	double longer_ns =
		MIN(empty.excess_ns / empty.count - filled.excess_ns / filled.count, empty_ns);
	double saving = ratio(longer_ns * empty.count, empty.total_ns + filled.total_ns);

	gauge->empty_ns = (int64_t)empty_ns;
	gauge->filled_ns = (int64_t)(empty_ns - longer_ns);
	gauge->starves = longer_ns >= MIN_SLOWDOWN * (double)gauge->filled_ns &&
			 saving >= MIN_SAVING &&
			 chance_of_ranks(spans, empty.count, filled.count) <= MAX_CHANCE / gauges;
	if (!gauge->starves)
		return;
	gauge->lost_ns = (int64_t)MIN(longer_ns * empty.count, (double)(INT64_MAX / 2));
	gauge->saving = saving;
}
