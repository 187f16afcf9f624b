#include "top/draw.h"

#include <string.h>

#include "base/text.h"
#include "top/panel.h"

#define SHARES_WIDTH 14
#define MAX_MODULE_WIDTH 24
#define MAX_FUNCTION_WIDTH 72
#define MIN_TARGET_WIDTH 12
#define WIDE_TITLE 60

static const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

static void draw_title(const struct panel *panel)
{
	const struct diagnosis *diagnosis = panel->view->whole;
	g_autoptr(GString) facts = g_string_new(NULL);
	struct pen pen = panel_row(panel, 0);

	g_string_printf(facts, "  last %s, %" PRId64 " sample%s",
			duration_text((double)diagnosis->run.duration_ns).s,
			diagnosis->samples.kept, plural(diagnosis->samples.kept));
	if (diagnosis->samples.lost_by_reason.ring_full)
		g_string_append_printf(facts, ", %" PRId64 " lost",
				       diagnosis->samples.lost_by_reason.ring_full);
	if (pen_room(&pen) >= WIDE_TITLE)
		pen_put(&pen, INK_STRONG, "cprof-bpf top  ");
	struct pen target =
		pen_field(&pen, MAX(pen_room(&pen) - (int)facts->len, MIN_TARGET_WIDTH));

	pen_put(&target, INK_PLAIN, diagnosis->run.target);
	pen_put(&pen, INK_FAINT, facts->str);
}

static void draw_account(const struct panel *panel)
{
	const struct efficiency *efficiency = &panel->view->whole->efficiency;
	struct pen pen = panel_row(panel, 0);
	enum loss order[LOSS_COUNT];

	order_losses(efficiency->lost, order);
	pen_put(&pen, INK_STRONG, "Time");
	pen_print(&pen, INK_PLAIN, "       %s useful", percent_text(efficiency->useful).s);
	for (int i = 0; i < LOSS_COUNT && efficiency->lost[order[i]] >= MIN_SHOWN_LOSS; i++)
		pen_print(&pen, INK_PLAIN, ", %s %s", percent_text(efficiency->lost[order[i]]).s,
			  losses[order[i]].name);
	if (efficiency->workers > 1)
		pen_print(&pen, INK_FAINT, "  %" PRId64 " workers, load balance %s",
			  efficiency->workers, percent_text(efficiency->load_balance).s);
}

static void draw_pipeline(const struct panel *panel)
{
	const struct pipeline_summary *pipeline = &panel->view->whole->pipeline;
	struct pen pen = panel_row(panel, 0);
	const char *separator = ":";

	pen_put(&pen, INK_STRONG, "Pipeline");
	pen_print(&pen, INK_PLAIN, "   %" PRId64 " of %" PRId64 " microbatches in flight; %s idle",
		  pipeline->peak_in_flight, pipeline->microbatches,
		  percent_text(pipeline->bubble).s);
	array_each(struct stage_summary, stage, pipeline->stages) {
		pen_print(&pen, INK_PLAIN, "%s stage %" PRId64 " %s", separator, stage->stage,
			  percent_text(stage->idle).s);
		separator = ",";
	}
}

static void draw_function(struct pen pen, const struct function_summary *function, double samples)
{
	const char *slash = strrchr(function->module, '/');
	int room = pen_room(&pen) - SHARES_WIDTH;
	int width = CLAMP(room - MIN(room / 4, MAX_MODULE_WIDTH), 2, MAX_FUNCTION_WIDTH);
	g_autofree char *clean = text_clean(function->name, -1);
	g_autofree char *name = text_shorten(clean, width);

	pen_print(&pen, INK_PLAIN, "%5s  %5s  ",
		  percent_text(ratio((double)function->self, samples)).s,
		  percent_text(ratio((double)function->total, samples)).s);
	struct pen field = pen_field(&pen, width);

	pen_put(&field, INK_PLAIN, name);
	if (function_spins(function))
		pen_put(&pen, INK_RUNNABLE, " spinning");
	pen_print(&pen, INK_FAINT, " %s", slash ? slash + 1 : function->module);
}

static void draw_scope(struct pen *pen, const struct view *view)
{
	int cursor = view_cursor(view);

	pen_put(pen, INK_STRONG, " Self  Total  Hottest functions");
	if (view->chosen == NOTHING_CHOSEN)
		return;
	pen_print(pen, INK_STRONG, view->pane == PANE_CORES ? " on CPU %" PRId64 : " of %" PRId64,
		  view->chosen);
	if (view->pane == PANE_THREADS && cursor != NOTHING_CHOSEN)
		pen_print(pen, INK_STRONG, " %s",
			  g_array_index(view->items[view->pane], struct item, cursor).name);
}

static void draw_functions(const struct panel *panel)
{
	const struct view *view = panel->view;
	const struct diagnosis *shown = view->chosen == NOTHING_CHOSEN ? view->whole : view->part;
	struct pen pen = panel_row(panel, 0);

	draw_scope(&pen, view);
	if (!shown)
		return;
	pen_print(&pen, INK_FAINT, "  %" PRId64 " sample%s", shown->selected_samples,
		  plural(shown->selected_samples));
	for (int i = 0; i < (int)shown->functions->len && i < panel->band.height - 1; i++)
		draw_function(panel_row(panel, 1 + i),
			      &g_array_index(shown->functions, struct function_summary, i),
			      (double)shown->selected_samples);
}

static void draw_output(const struct panel *panel)
{
	struct pen pen = panel_row(panel, 0);

	pen_put(&pen, INK_FAINT, "output: ");
	pen_put(&pen, INK_PLAIN, panel->view->output);
}

static void draw_warning(const struct panel *panel)
{
	struct pen pen = panel_row(panel, 0);

	pen_put(&pen, INK_RUNNABLE, panel->view->warning);
}

static void draw_keys(const struct panel *panel)
{
	const struct view *view = panel->view;
	const char *const keys[][2] = {
		{ "q", "quit" },
		{ "arrows", "select" },
		{ "Tab", view->pane == PANE_CORES ? "threads" : "cores" },
		{ "f", view->shows_findings ? "back" : "findings" },
		{ "Esc", "select none" },
		{ "Space", view->paused ? "resume" : "pause" },
	};
	struct pen pen = panel_row(panel, 0);

	if (view->paused)
		pen_put(&pen, INK_ALARM, "PAUSED  ");
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		if (i && text_width(keys[i][0]) + 1 + text_width(keys[i][1]) > pen_room(&pen))
			break;
		pen_put(&pen, INK_CHOSEN, keys[i][0]);
		pen_print(&pen, INK_PLAIN, " %s", keys[i][1]);
		pen_field(&pen, 2);
	}
}

static void draw_waiting(const struct panel *panel)
{
	draw_paragraph(panel, 0, INK_PLAIN, "Waiting for the first samples…");
}

typedef void draw_band(const struct panel *panel);

void draw_view(WINDOW *window, const struct view *view)
{
	static draw_band *const at_first[BAND_COUNT] = {
		[BAND_VERDICT] = draw_waiting,
		[BAND_OUTPUT] = draw_output,
		[BAND_WARNING] = draw_warning,
		[BAND_KEYS] = draw_keys,
	};
	static draw_band *const later[BAND_COUNT] = {
		[BAND_TITLE] = draw_title,	    [BAND_VERDICT] = draw_verdict,
		[BAND_ACCOUNT] = draw_account,	    [BAND_STEPS] = draw_steps,
		[BAND_PIPELINE] = draw_pipeline,    [BAND_GRID] = draw_grid,
		[BAND_FUNCTIONS] = draw_functions,  [BAND_OUTPUT] = draw_output,
		[BAND_WARNING] = draw_warning,	    [BAND_KEYS] = draw_keys,
		[BAND_CAVEATS] = draw_caveat_kinds, [BAND_FINDINGS_PAGE] = draw_findings_page,
	};
	draw_band *const *drawers = view->whole ? later : at_first;
	struct layout layout = layout_of(view, getmaxy(window), getmaxx(window));

	werase(window);
	for (int name = 0; name < BAND_COUNT; name++)
		if (drawers[name] && layout.bands[name].height)
			drawers[name](&(struct panel){ window, view, &layout, layout.bands[name] });
}
