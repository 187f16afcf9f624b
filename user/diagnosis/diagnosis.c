#include "diagnosis/diagnosis.h"

const char *const kind_names[KIND_COUNT] = { "thread", "cpu", "host" };
const char *const pattern_names[PATTERN_COUNT] = { "even", "steady", "rare", "rotating" };
const char *const finding_kind_names[FINDING_KIND_COUNT] = {
	[FINDING_STRAGGLER] = "straggler",
	[FINDING_STAGE] = "stage",
	[FINDING_LOCK] = "lock",
	[FINDING_SERIAL] = "serial",
	[FINDING_INPUT] = "input",
	[FINDING_BLOCKED] = "blocked",
	[FINDING_BUBBLE] = "bubble",
	[FINDING_COMMUNICATION] = "communication",
	[FINDING_OVERSUBSCRIBED] = "oversubscribed",
	[FINDING_UNEXPLAINED] = "unexplained",
};
const char *const evidence_names[EVIDENCE_COUNT] = { "steps", "path", "samples" };
const char *const path_trust_names[PATH_TRUST_COUNT] = { "sound", "absent", "broken", "waiting" };
const char *const among_names[AMONG_COUNT] = {
	[AMONG_NONE] = "workers", [AMONG_RANKS] = "ranks", [AMONG_THREADS] = "threads"
};

const char *const task_role_names[ROLE_COUNT] = { "stranger", "target", "profiler" };

struct diagnosis *diagnosis_create(void)
{
	struct diagnosis *diagnosis = g_new0(struct diagnosis, 1);

	diagnosis->texts = g_string_chunk_new(4 * KIB);
	diagnosis->arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	diagnosis->findings = diagnosis_array(diagnosis, sizeof(struct finding));
	diagnosis->caveats = diagnosis_array(diagnosis, sizeof(struct caveat));
	diagnosis->threads = diagnosis_array(diagnosis, sizeof(struct thread_summary));
	diagnosis->cpus = diagnosis_array(diagnosis, sizeof(struct cpu_summary));
	diagnosis->steps.series = diagnosis_array(diagnosis, sizeof(struct step_bin));
	diagnosis->sites = diagnosis_array(diagnosis, sizeof(struct site_summary));
	diagnosis->stragglers = diagnosis_array(diagnosis, sizeof(struct straggler));
	diagnosis->slow_steps.functions = diagnosis_array(diagnosis, sizeof(char *));
	diagnosis->slow_steps.slowest = diagnosis_array(diagnosis, sizeof(struct slow_step));
	diagnosis->functions = diagnosis_array(diagnosis, sizeof(struct function_summary));
	diagnosis->call_paths = diagnosis_array(diagnosis, sizeof(struct call_path));
	diagnosis->off_cpu = diagnosis_array(diagnosis, sizeof(struct function_summary));
	diagnosis->suggestions = diagnosis_array(diagnosis, sizeof(struct suggestion));
	diagnosis->inputs = diagnosis_array(diagnosis, sizeof(struct input));
	diagnosis->gauges = diagnosis_array(diagnosis, sizeof(struct gauge));
	diagnosis->cuts = diagnosis_array(diagnosis, sizeof(struct blind_spot));
	diagnosis->hidden_scripts = diagnosis_array(diagnosis, sizeof(struct blind_spot));
	diagnosis->unnamed = diagnosis_array(diagnosis, sizeof(struct blind_spot));
	diagnosis->path = (struct path_summary){ .trust = PATH_ABSENT,
						 .functions = diagnosis_array(
							 diagnosis, sizeof(struct path_function)) };
	diagnosis->pipeline.stages = diagnosis_array(diagnosis, sizeof(struct stage_summary));
	diagnosis->pipeline.fragments = diagnosis_array(diagnosis, sizeof(struct fragment_summary));
	diagnosis->pipeline.critical_path = diagnosis_array(diagnosis, sizeof(char *));
	diagnosis->pipeline.timeline = diagnosis_array(diagnosis, sizeof(struct fragment_span));
	return diagnosis;
}

void diagnosis_destroy(struct diagnosis *diagnosis)
{
	g_string_chunk_free(diagnosis->texts);
	g_ptr_array_unref(diagnosis->arrays);
	g_free(diagnosis);
}

const char *diagnosis_text(struct diagnosis *diagnosis, const char *text)
{
	return text ? g_string_chunk_insert_const(diagnosis->texts, text) : NULL;
}

const char *diagnosis_format(struct diagnosis *diagnosis, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return diagnosis_text(diagnosis, text);
}

GArray *diagnosis_array(struct diagnosis *diagnosis, size_t item_bytes)
{
	GArray *array = g_array_new(false, true, item_bytes);

	g_ptr_array_add(diagnosis->arrays, array);
	return array;
}
