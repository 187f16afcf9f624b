/* Step time as a sparkline; for a program without steps, its use of the CPUs. */
#include <math.h>

#include "base/text.h"
#include "top/panel.h"

#define AXIS_WIDTH 9

/* The scale ends at this many times a slowish step, or one hiccup would flatten the rest. */
#define MAX_SCALE_P90S 3

static double value_of(const struct diagnosis *diagnosis, const struct step_bin *bin)
{
	return diagnosis->steps.source == SOURCE_WINDOW
		       ? ratio((double)bin->times.samples, (double)bin->count)
		       : (double)bin->max_ns;
}

/* The highest in one of `count` equal parts of the series, so that a single slow step shows. */
static double peak_of(const struct diagnosis *diagnosis, guint part, guint count)
{
	const GArray *series = diagnosis->steps.series;
	double peak = 0;

	for (guint i = part * series->len / count; i < (part + 1) * series->len / count; i++)
		peak = fmax(peak, value_of(diagnosis, &g_array_index(series, struct step_bin, i)));
	return peak;
}

static void draw_spark_row(struct pen *pen, const struct diagnosis *diagnosis, double top, int rows,
			   int rows_below)
{
	guint count = MIN((guint)pen_room(pen), diagnosis->steps.series->len);

	for (guint i = 0; i < count; i++) {
		double peak = peak_of(diagnosis, i, count);
		int level = MAX((int)lround(fmin(ratio(peak, top), 2) * rows * LEVELS), 1);

		pen_put(pen, peak > top ? INK_ALARM : INK_RUNNING,
			peak > top && rows_below == rows - 1
				? "^"
				: level_glyph(level - rows_below * LEVELS));
	}
}

static void draw_heading(struct pen *pen, const struct diagnosis *diagnosis)
{
	const struct step_summary *steps = &diagnosis->steps;

	if (!steps->count) {
		pen_put(pen, INK_STRONG, "Step time");
		pen_put(pen, INK_PLAIN, "  no steps");
	} else if (steps->source == SOURCE_WINDOW) {
		pen_put(pen, INK_STRONG, "Samples");
		pen_print(pen, INK_PLAIN, "  in each %s, since no steps were seen",
			  duration_text((double)diagnosis->run.window_ns).s);
	} else {
		pen_put(pen, INK_STRONG, "Step time");
		pen_print(pen, INK_PLAIN, "  median %s, p99 %s, longest %s",
			  duration_text((double)steps->median_ns).s,
			  duration_text((double)steps->p99_ns).s,
			  duration_text((double)steps->max_ns).s);
		pen_print(pen, INK_FAINT, "  %" PRId64 " steps (%s)", steps->count,
			  step_source_names[steps->source]);
	}
}

void draw_steps(const struct panel *panel)
{
	const struct diagnosis *diagnosis = panel->view->whole;
	bool windows = diagnosis->steps.source == SOURCE_WINDOW;
	double top = peak_of(diagnosis, 0, 1);
	struct pen pen = panel_row(panel, 0);
	int rows = panel->band.height - 1;

	draw_heading(&pen, diagnosis);
	if (!windows)
		top = fmin(top, MAX_SCALE_P90S * (double)diagnosis->steps.p90_ns);
	for (int row = 1; diagnosis->steps.count && row <= rows; row++) {
		pen = panel_row(panel, row);
		struct pen axis = pen_field(&pen, AXIS_WIDTH);
		double mark = row == 1 ? top : 0;

		if ((row == 1 || row == rows) && windows)
			pen_print(&axis, INK_FAINT, "%*.0f", AXIS_WIDTH - 1, mark);
		else if (row == 1 || row == rows)
			pen_print(&axis, INK_FAINT, "%*s", AXIS_WIDTH - 1, duration_text(mark).s);
		draw_spark_row(&pen, diagnosis, top, rows, rows - row);
	}
}
