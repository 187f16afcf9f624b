#include "compare/comparison.h"

const char *const basis_names[BASIS_COUNT] = { "step", "run", "second" };
const char *const basis_phrases[BASIS_COUNT] = { "a step", "a run", "a second" };
const char *const change_names[CHANGE_COUNT] = { "none", "grew", "shrank" };
const char *const fate_names[FATE_COUNT] = { "came", "went", "stayed" };
const char *const step_measure_names[STEP_MEASURE_COUNT] = { "mean", "median", "p90", "spread" };

const char *comparison_text(struct comparison *comparison, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	return g_string_chunk_insert_const(comparison->texts, text);
}

void comparison_destroy(struct comparison *comparison)
{
	g_array_unref(comparison->functions);
	g_array_unref(comparison->findings);
	g_array_unref(comparison->marginal_findings);
	g_array_unref(comparison->caveats);
	flame_destroy(comparison->flame);
	g_string_chunk_free(comparison->texts);
	g_free(comparison);
}
