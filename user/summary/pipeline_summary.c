/* Where a pipeline's time goes. Hosts share no clock, so it is of the first that has fragments. */
#include "pipeline/measure.h"
#include "summary/analysis.h"

static bool is_selected(const void *ranges, int64_t number)
{
	return ranges_hold(ranges, number);
}

static void add_stages(struct pipeline_summary *summary, const struct pipeline *pipeline)
{
	g_autofree int64_t *busy_ns = measure_busy_ns(pipeline, pipeline->typical->spans);

	for (guint lane = 0; lane < pipeline->stages->len; lane++) {
		struct stage_summary stage = {
			g_array_index(pipeline->stages, int32_t, lane), busy_ns[lane],
			1 - ratio((double)busy_ns[lane], (double)summary->step_ns)
		};

		g_array_append_val(summary->stages, stage);
	}
}

static void add_timeline(struct diagnosis *diagnosis, const struct pipeline *pipeline)
{
	struct pipeline_summary *summary = &diagnosis->pipeline;
	const struct span *spans = pipeline->typical->spans;
	g_autoptr(GArray) path = critical_path(pipeline, spans);

	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment *fragment = &pipeline->fragments[i];
		struct fragment_span span = { diagnosis_text(diagnosis, fragment->name),
					      .stage = fragment->stage,
					      .microbatch = fragment->microbatch,
					      .begin_ns = spans[i].begin_ns,
					      .end_ns = spans[i].end_ns };

		g_array_append_val(summary->timeline, span);
	}
	array_each(int, index, path) {
		const char *label = diagnosis_text(diagnosis, pipeline->fragments[*index].label);

		g_array_append_val(summary->critical_path, label);
		g_array_index(summary->timeline, struct fragment_span, *index).critical = true;
	}
}

static int by_criticality(const void *first, const void *second)
{
	const struct fragment_summary *a = first, *b = second;

	return COMPARE(b->critical_ns, a->critical_ns) ?: COMPARE(b->total_ns, a->total_ns);
}

static int64_t mean_duration_ns(const struct pipeline *pipeline, int index)
{
	double total_ns = 0;

	array_each(struct pipeline_step, step, pipeline->steps)
		total_ns += (double)(step->spans[index].end_ns - step->spans[index].begin_ns);
	return (int64_t)(total_ns / pipeline->steps->len);
}

static void add_kinds(struct pipeline_summary *summary, const struct pipeline *pipeline)
{
	g_array_set_size(summary->fragments, pipeline->kinds);
	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment_span *span =
			&g_array_index(summary->timeline, struct fragment_span, i);
		struct fragment_summary *kind = &g_array_index(
			summary->fragments, struct fragment_summary, pipeline->fragments[i].kind);

		kind->name = span->name;
		kind->stage = span->stage;
		kind->total_ns += mean_duration_ns(pipeline, i);
		kind->mean_ns = kind->total_ns / ++kind->count;
		kind->critical_ns += span->critical ? span->end_ns - span->begin_ns : 0;
	}
	g_array_sort(summary->fragments, by_criticality);
}

static void add_steps(struct diagnosis *diagnosis, const struct pipeline *pipeline)
{
	struct pipeline_summary *summary = &diagnosis->pipeline;
	struct measures measures = measure_step(pipeline, pipeline->typical->spans);

	summary->steps = pipeline->steps->len;
	summary->truncated = pipeline->truncated;
	summary->typical_step = pipeline->typical->number;
	summary->microbatches = pipeline->batches;
	summary->outside_ns = pipeline->outside_ns;
	summary->step_ns = measures.step_ns;
	summary->bubble = measures.bubble;
	summary->peak_in_flight = measures.peak_in_flight;
	add_stages(summary, pipeline);
	add_timeline(diagnosis, pipeline);
	add_kinds(summary, pipeline);
}

void summarise_pipeline(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct pipeline_summary *summary = &diagnosis->pipeline;

	for (uint32_t host = 0; host < analysis->job->hosts && !summary->steps; host++) {
		g_autoptr(pipeline_t) pipeline = pipeline_load(
			analysis->job->readers[host], is_selected, analysis->selection->steps);

		summary->left_out += pipeline->left_out;
		if (!pipeline->typical)
			continue;
		summary->host = diagnosis_text(diagnosis, job_run(analysis->job, host)->host);
		add_steps(diagnosis, pipeline);
	}
}
