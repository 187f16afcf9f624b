#include <math.h>

#include "diagnosis/diagnosis_json.h"
#include "output/diff.h"
#include "output/labels.h"

static json_t *measure_json(const struct measure *measure)
{
	return json_pack("{sI sI ss}", "before_ns", (json_int_t)llround(measure->ns[BEFORE]),
			 "after_ns", (json_int_t)llround(measure->ns[AFTER]), "change",
			 change_names[measure->change]);
}

static json_t *run_json(const struct diff_report *report, enum side side)
{
	const struct comparison *comparison = report->comparison;
	const struct diagnosis *diagnosis = comparison->runs[side].diagnosis;

	return json_pack("{ss ss sI sI sI sI sf so so}", "file", report->files[side], "target",
			 diagnosis->run.target, "duration_ns",
			 (json_int_t)diagnosis->run.duration_ns, "frequency_hz",
			 (json_int_t)diagnosis->run.frequency_hz, "samples",
			 (json_int_t)flame_node(comparison->flame, ROOT_NODE)->total[side], "steps",
			 (json_int_t)comparison->steps[side], "waiting", diagnosis->steps.waiting,
			 "findings", findings_to_json(diagnosis->findings), "efficiency",
			 efficiency_to_json(&diagnosis->efficiency));
}

static json_t *steps_json(const struct comparison *comparison)
{
	if (comparison->basis != BASIS_STEP)
		return json_null();
	json_t *steps = json_object();

	for (int i = 0; i < STEP_MEASURE_COUNT; i++)
		json_object_set_new(steps, step_measure_names[i],
				    measure_json(&comparison->step_times[i]));
	return steps;
}

static json_t *functions_json(const struct comparison *comparison)
{
	json_t *list = json_array();

	array_each(struct function_change, function, comparison->functions) {
		g_autoptr(GString) label = g_string_new(NULL);

		append_label(label, &function->frame);
		json_t *item = json_pack("{ss ss? ss? ss sI sI}", "name", label->str, "caller",
					 function->caller, "callee", function->callee, "module",
					 function->frame.module, "before_samples",
					 (json_int_t)function->samples[BEFORE], "after_samples",
					 (json_int_t)function->samples[AFTER]);

		json_object_update_new(item, measure_json(&function->self));
		json_array_append_new(list, item);
	}
	return list;
}

static json_t *findings_json(const struct comparison *comparison)
{
	json_t *list = json_array();

	array_each(struct finding_change, finding, comparison->findings)
		json_array_append_new(
			list, json_pack("{ss ss ss sf sf ss}", "fate", fate_names[finding->fate],
					"cause", finding->cause, "place", finding->place,
					"before_saving", finding->saving[BEFORE], "after_saving",
					finding->saving[AFTER], "text", finding->text));
	return list;
}

void write_diff_json(FILE *out, const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	g_autoptr(json_t) json = json_pack(
		"{si sb ss ss? ss sf so so so so sI so so so}", "version", JSON_REPORT_VERSION,
		"changed", comparison->changed, "verdict", comparison->verdict, "caveat",
		comparison->caveat, "per", basis_names[comparison->basis], "floor",
		comparison->floor, "before", run_json(report, BEFORE), "after",
		run_json(report, AFTER), "steps", steps_json(comparison), "work",
		measure_json(&comparison->work), "functions_compared",
		(json_int_t)comparison->functions_compared, "functions", functions_json(comparison),
		"findings", findings_json(comparison), "caveats",
		caveats_to_json(comparison->caveats));

	json_dumpf(json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	fputc('\n', out);
}
