/*
 * A fragment begins at the later of two times: a hand-over after its dependency ends on another
 * stage, and a gap after its own stage's last fragment ends. Both delays are medians of the
 * recording, for each name on each stage.
 */
#include "pipeline/replay.h"

#include <stdlib.h>

#include "base/quantile.h"
#include "pipeline/measure.h"

/* Whole steps are replayed, since mean durations would hide the waits that their scatter makes. */
#define MAX_REPLAYED_STEPS 201

/* Which delay a fragment shows depends on the delays themselves; they settle in a few rounds. */
#define ESTIMATE_ROUNDS 3

/* An overlap that is a smaller share of the work hardly moves a prediction. */
#define MAX_OVERLAP 0.01

struct delays {
	int64_t handover_ns, gap_ns;
};

struct seen_delays {
	GArray *handovers, *gaps; /* of int64_t */
};

struct replayed {
	int64_t end_ns;
	struct span *spans;
};

static guint replayed_count(const struct pipeline *pipeline)
{
	return MIN(pipeline->steps->len, MAX_REPLAYED_STEPS);
}

static const struct span *measured(const struct pipeline *pipeline, guint nth)
{
	size_t index = (size_t)nth * pipeline->steps->len / replayed_count(pipeline);

	return g_array_index(pipeline->steps, struct pipeline_step, index).spans;
}

static bool is_handed_over(const struct pipeline *pipeline, const struct fragment *fragment)
{
	return fragment->dependency != NO_FRAGMENT &&
	       pipeline->fragments[fragment->dependency].lane != fragment->lane;
}

static void collect_delays(const struct pipeline *pipeline, const struct span *spans,
			   const struct delays *delays, struct seen_delays *seen)
{
	g_autofree int *predecessors = stage_predecessors(pipeline, spans);

	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment *fragment = &pipeline->fragments[i];
		const struct delays *known = &delays[fragment->kind];
		int before = predecessors[i];
		bool starved = is_handed_over(pipeline, fragment) &&
			       (before == NO_FRAGMENT ||
				spans[fragment->dependency].end_ns + known->handover_ns >=
					spans[before].end_ns + known->gap_ns);
		int awaited = starved ? fragment->dependency : before;

		if (awaited == NO_FRAGMENT)
			continue;
		int64_t delay_ns = MAX(spans[i].begin_ns - spans[awaited].end_ns, 0);

		g_array_append_val(starved ? seen[fragment->kind].handovers
					   : seen[fragment->kind].gaps,
				   delay_ns);
	}
}

/* A kind that never waited for its input is given the hand-over of the others. */
static void refine_delays(const struct pipeline *pipeline, struct delays *delays)
{
	g_autofree struct seen_delays *seen = g_new0(struct seen_delays, pipeline->kinds);
	g_autoptr(GArray) all = array_of(int64_t);

	for (int kind = 0; kind < pipeline->kinds; kind++)
		seen[kind] = (struct seen_delays){ array_of(int64_t), array_of(int64_t) };
	for (guint nth = 0; nth < replayed_count(pipeline); nth++)
		collect_delays(pipeline, measured(pipeline, nth), delays, seen);
	for (int kind = 0; kind < pipeline->kinds; kind++)
		g_array_append_vals(all, seen[kind].handovers->data, seen[kind].handovers->len);
	int64_t usual_ns = median_or(all, 0);

	for (int kind = 0; kind < pipeline->kinds; kind++) {
		delays[kind] = (struct delays){ median_or(seen[kind].handovers, usual_ns),
						median_or(seen[kind].gaps, 0) };
		g_array_unref(seen[kind].handovers);
		g_array_unref(seen[kind].gaps);
	}
}

static struct replayed replay_step(const struct pipeline *pipeline, const struct order *order,
				   const struct delays *delays, const struct span *was)
{
	g_autofree const struct span **last = g_new0(const struct span *, pipeline->stages->len);
	struct replayed step = { 0, g_new0(struct span, pipeline->count) };

	array_each(int, index, order->sequence) {
		const struct fragment *fragment = &pipeline->fragments[*index];
		const struct delays *delay = &delays[fragment->kind];
		struct span *span = &step.spans[*index];

		if (last[fragment->lane])
			span->begin_ns = last[fragment->lane]->end_ns + delay->gap_ns;
		if (is_handed_over(pipeline, fragment))
			span->begin_ns =
				MAX(span->begin_ns,
				    step.spans[fragment->dependency].end_ns + delay->handover_ns);
		span->end_ns = span->begin_ns + was[*index].end_ns - was[*index].begin_ns;
		step.end_ns = MAX(step.end_ns, span->end_ns);
		last[fragment->lane] = span;
	}
	return step;
}

static bool check_one_at_a_time(const struct pipeline *pipeline, GError **error)
{
	const struct span *spans = pipeline->typical->spans;
	g_autofree int *predecessors = stage_predecessors(pipeline, spans);
	int64_t work_ns = 0, overlap_ns = 0;
	int example = 0;

	for (int i = 0; i < pipeline->count; i++) {
		work_ns += spans[i].end_ns - spans[i].begin_ns;
		if (predecessors[i] == NO_FRAGMENT ||
		    spans[predecessors[i]].end_ns <= spans[i].begin_ns)
			continue;
		overlap_ns +=
			MIN(spans[predecessors[i]].end_ns, spans[i].end_ns) - spans[i].begin_ns;
		example = i;
	}
	return ratio((double)overlap_ns, (double)work_ns) <= MAX_OVERLAP ||
	       fail(error,
		    "%s and %s ran at once, but a replay runs one fragment at a time on a stage; "
		    "give each worker a stage of its own",
		    pipeline->fragments[predecessors[example]].label,
		    pipeline->fragments[example].label);
}

static int by_end(const void *first, const void *second)
{
	const struct replayed *a = first, *b = second;

	return COMPARE(a->end_ns, b->end_ns);
}

struct span *replay(const struct pipeline *pipeline, const struct order *order, GError **error)
{
	g_autofree struct delays *delays = g_new0(struct delays, pipeline->kinds);
	struct replayed steps[MAX_REPLAYED_STEPS] = { 0 };
	guint count = replayed_count(pipeline);

	if (!check_one_at_a_time(pipeline, error))
		return NULL;
	for (int round = 0; round < ESTIMATE_ROUNDS; round++)
		refine_delays(pipeline, delays);
	for (guint nth = 0; nth < count; nth++)
		steps[nth] = replay_step(pipeline, order, delays, measured(pipeline, nth));
	qsort(steps, count, sizeof(*steps), by_end);
	for (guint nth = 0; nth < count; nth++)
		if (nth != count / 2)
			g_free(steps[nth].spans);
	return steps[count / 2].spans;
}
