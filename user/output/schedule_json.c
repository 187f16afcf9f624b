#include "diagnosis/diagnosis_json.h"
#include "output/schedule.h"

static json_t *step_json(const struct pipeline *pipeline, const struct shown_step *step)
{
	if (!step->spans)
		return json_null();
	json_t *timeline = json_array();

	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment *fragment = &pipeline->fragments[i];

		json_array_append_new(timeline,
				      json_pack("{ss si si sI sI}", "name", fragment->name, "stage",
						fragment->stage, "microbatch", fragment->microbatch,
						"begin_ns", (json_int_t)step->spans[i].begin_ns,
						"end_ns", (json_int_t)step->spans[i].end_ns));
	}
	return json_pack("{sI sf si so}", "step_ns", (json_int_t)step->measures.step_ns, "bubble",
			 step->measures.bubble, "peak_in_flight", step->measures.peak_in_flight,
			 "timeline", timeline);
}

static json_t *violations_json(const struct schedule_report *report)
{
	const struct fragment *fragments = report->pipeline->fragments;
	json_t *list = json_array();

	array_each(struct violation, violation, report->violations.list) {
		const struct precedence *broken = violation->broken;

		json_array_append_new(
			list, json_pack("{sI ss si ss ss}", "step", (json_int_t)violation->step,
					"rule", broken->rule->source, "line", broken->rule->line,
					"first", fragments[broken->first].label, "second",
					fragments[broken->second].label));
	}
	return list;
}

void write_schedule_json(FILE *out, const struct schedule_report *report)
{
	const struct pipeline *pipeline = report->pipeline;
	g_autoptr(json_t) json = json_pack(
		"{si sI sI sI so so sI so}", "version", JSON_REPORT_VERSION, "steps",
		(json_int_t)pipeline->steps->len, "left_out", (json_int_t)pipeline->left_out,
		"outside_ns", (json_int_t)pipeline->outside_ns, "observed",
		step_json(pipeline, &report->observed), "predicted",
		step_json(pipeline, &report->predicted), "violating_steps",
		(json_int_t)report->violations.steps, "violations", violations_json(report));

	json_dumpf(json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	fputc('\n', out);
}
