#include "diagnosis/diagnosis_json.h"
#include "output/formats.h"

void write_json(FILE *out, const struct report *report)
{
	g_autoptr(json_t) json = diagnosis_to_json(report->diagnosis);

	json_dumpf(json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
	fputc('\n', out);
}
