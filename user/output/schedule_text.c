#include <math.h>
#include <string.h>

#include "base/text.h"
#include "output/schedule.h"
#include "output/table.h"

#define SHOWN_STAGES 32
#define SHOWN_VIOLATIONS 20

/* Room for "  stage 123 " and two bars. */
#define TRACK_COLUMNS (PAGE_COLUMNS - 14)

#define TIME(ns) duration_text((double)(ns)).s

static int column_at(int64_t time_ns, int64_t scale_ns)
{
	return (int)lround(TRACK_COLUMNS * MIN(ratio((double)time_ns, (double)scale_ns), 1));
}

/* As `f3---`, or `fff` where the number does not fit. */
static void draw_fragment(char *at, int columns, const struct fragment *fragment)
{
	char initial = g_ascii_isalpha(*fragment->name) ? *fragment->name : '#';
	char label[16] = { initial };
	int length = 1;

	if (fragment->microbatch >= 0)
		length = g_snprintf(label, sizeof(label), "%c%d", initial, fragment->microbatch);
	if (length > columns) {
		memset(at, initial, columns);
		return;
	}
	memset(at, g_str_equal(fragment->name, BACKWARD_NAME) ? '=' : '-', columns);
	memcpy(at, label, length);
}

static void print_timeline(FILE *out, const char *title, const struct pipeline *pipeline,
			   const struct shown_step *step, int64_t scale_ns)
{
	fprintf(out, "\n%s\n", title);
	for (guint lane = 0; lane < MIN(pipeline->stages->len, SHOWN_STAGES); lane++) {
		char track[TRACK_COLUMNS + 1] = { 0 };
		g_autofree char *name =
			g_strdup_printf("stage %d", g_array_index(pipeline->stages, int32_t, lane));

		memset(track, '.', TRACK_COLUMNS);
		for (int i = 0; i < pipeline->count; i++) {
			int from = column_at(step->spans[i].begin_ns, scale_ns);

			if (pipeline->fragments[i].lane == (int)lane)
				draw_fragment(track + from,
					      column_at(step->spans[i].end_ns, scale_ns) - from,
					      &pipeline->fragments[i]);
		}
		fprintf(out, "  %-9s |%.*s|\n", strlen(name) > 9 ? name + strlen("stage ") : name,
			column_at(step->measures.step_ns, scale_ns), track);
	}
	if (pipeline->stages->len > SHOWN_STAGES)
		fprintf(out, "  And %u more stages.\n", pipeline->stages->len - SHOWN_STAGES);
}

static void print_basis(FILE *out, const struct pipeline *pipeline)
{
	fprintf(out, "From %u steps of %u stages and %d microbatches", pipeline->steps->len,
		pipeline->stages->len, pipeline->batches);
	if (pipeline->left_out)
		fprintf(out, "; left out for missing or extra fragments: %" PRId64,
			pipeline->left_out);
	fputs(".\n", out);
}

void write_schedule_text(FILE *out, const struct schedule_report *report)
{
	const struct measures *was = &report->observed.measures, *now = &report->predicted.measures;
	struct table *table = table_create("<\tOBSERVED\tPREDICTED");
	int64_t scale_ns = MAX(was->step_ns, now->step_ns);

	fprintf(out, "%s a step would take %s, %s %s than observed.\n",
		report->rules ? "Under this schedule" : "Replayed in the observed order,",
		TIME(now->step_ns),
		percent_text(
			ratio(fabs((double)(now->step_ns - was->step_ns)), (double)was->step_ns))
			.s,
		now->step_ns > was->step_ns ? "more" : "less");
	print_basis(out, report->pipeline);
	fputc('\n', out);
	table_add(table, "step time\t%s\t%s", TIME(was->step_ns), TIME(now->step_ns));
	table_add(table, "idle share\t%s\t%s", percent_text(was->bubble).s,
		  percent_text(now->bubble).s);
	table_add(table, "microbatches in flight\t%d\t%d", was->peak_in_flight,
		  now->peak_in_flight);
	table_print(table, out, report->colour);
	print_timeline(out, "Observed", report->pipeline, &report->observed, scale_ns);
	print_timeline(out, "Predicted", report->pipeline, &report->predicted, scale_ns);
	fprintf(out,
		"\nA column is %s. A fragment shows its initial and its microbatch; dots are "
		"idle.\n",
		TIME((double)scale_ns / TRACK_COLUMNS));
}

void write_check_text(FILE *out, const struct schedule_report *report)
{
	const struct violations *violations = &report->violations;
	const struct fragment *fragments = report->pipeline->fragments;
	struct table *table = table_create("STEP\t<RULE\t<BROKEN BECAUSE");

	if (violations->steps)
		fprintf(out, "%" PRId64 " of %u steps broke a rule.\n", violations->steps,
			report->pipeline->steps->len);
	else
		fputs("Every step kept every rule.\n", out);
	print_basis(out, report->pipeline);
	for (guint i = 0; i < MIN(violations->list->len, SHOWN_VIOLATIONS); i++) {
		const struct violation *violation =
			&g_array_index(violations->list, struct violation, i);
		const struct precedence *broken = violation->broken;
		g_autofree char *source = g_path_get_basename(broken->rule->source);

		table_add(table, "%" PRId64 "\t%s\t%s ran before %s", violation->step, source,
			  fragments[broken->second].label, fragments[broken->first].label);
	}
	table_print(table, out, report->colour);
	if (violations->count > SHOWN_VIOLATIONS)
		fprintf(out, "And %" PRId64 " more; --format json lists up to %d.\n",
			violations->count - SHOWN_VIOLATIONS, MAX_VIOLATIONS);
}
