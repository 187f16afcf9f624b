#include "output/text_pipeline.h"

#include "base/text.h"
#include "output/table.h"

#define FRAGMENT_ROWS 6
#define SHOWN_STAGES 16
#define SHOWN_PATH_ENDS 3

static void print_stages(FILE *out, const GArray *stages)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < MIN(stages->len, SHOWN_STAGES); i++) {
		const struct stage_summary *stage = &g_array_index(stages, struct stage_summary, i);

		g_string_append_printf(text, "%s%s on stage %" PRId64, i ? ", " : "",
				       percent_text(stage->idle).s, stage->stage);
	}
	g_string_append(text, stages->len > SHOWN_STAGES ? ", …" : "");
	print_paragraph(out, "  Idle: ", text->str);
}

static void print_path(FILE *out, const GArray *path)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < path->len; i++)
		if (i < SHOWN_PATH_ENDS || i + SHOWN_PATH_ENDS >= path->len)
			g_string_append_printf(text, "%s%s", i ? " > " : "",
					       g_array_index(path, char *, i));
		else if (i == SHOWN_PATH_ENDS)
			g_string_append_printf(text, " > %u more", path->len - 2 * SHOWN_PATH_ENDS);
	print_paragraph(out, "  Critical path: ", text->str);
}

static void print_fragments(FILE *out, const GArray *fragments, bool colour)
{
	struct table *table = table_create("<FRAGMENT\tSTAGE\tCOUNT\tMEAN\tPER STEP\tON THAT PATH");

	for (guint i = 0; i < MIN(fragments->len, FRAGMENT_ROWS); i++) {
		const struct fragment_summary *kind =
			&g_array_index(fragments, struct fragment_summary, i);

		table_add(table, "%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s\t%s", kind->name,
			  kind->stage, kind->count, duration_text((double)kind->mean_ns).s,
			  duration_text((double)kind->total_ns).s,
			  duration_text((double)kind->critical_ns).s);
	}
	table_print(table, out, colour);
}

void print_pipeline(FILE *out, const struct diagnosis *diagnosis, bool colour)
{
	const struct pipeline_summary *pipeline = &diagnosis->pipeline;
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(
		text,
		"%" PRId64 " steps (%" PRId64 " left out): median %s, %s idle, %" PRId64
		" of %" PRId64 " microbatches in flight at most.",
		pipeline->steps, pipeline->left_out, duration_text((double)pipeline->step_ns).s,
		percent_text(pipeline->bubble).s, pipeline->peak_in_flight, pipeline->microbatches);
	print_paragraph(out, "  ", text->str);
	print_stages(out, pipeline->stages);
	print_path(out, pipeline->critical_path);
	print_fragments(out, pipeline->fragments, colour);
}
