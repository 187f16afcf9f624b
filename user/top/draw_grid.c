/* The cores or the threads, each with a bar. */
#include <math.h>

#include "base/text.h"
#include "top/panel.h"

#define CPU_DIGITS 3
#define TID_DIGITS 7
#define NAME_WIDTH 16
#define HOME_WIDTH 8
#define FIGURES_WIDTH 15

/* Below this width, a thread's name and CPU would leave no room for its bar. */
#define WIDE_THREAD 60

static void draw_bar(struct pen pen, const struct item *item)
{
	int width = pen_room(&pen);
	long running = lround(item->running * width);
	long wanted = lround(fmin(item->running + item->runnable, 1) * width);

	for (int i = 0; i < width; i++)
		if (i < running)
			pen_put(&pen, item->straggles ? INK_ALARM : INK_RUNNING, "▇");
		else if (i < wanted)
			pen_put(&pen, INK_RUNNABLE, "▒");
		else
			pen_put(&pen, INK_FAINT, "·");
}

static void draw_label(struct pen *pen, const struct item *item, enum pane pane, bool chosen)
{
	enum ink ink = chosen ? INK_CHOSEN : item->straggles ? INK_ALARM : INK_PLAIN;
	bool wide = pen_room(pen) >= WIDE_THREAD;

	pen_put(pen, INK_ALARM, item->straggles ? "!" : " ");
	pen_print(pen, ink, "%*" PRId64, pane == PANE_CORES ? CPU_DIGITS : TID_DIGITS, item->id);
	pen_put(pen, INK_STRONG, chosen ? "<" : " ");
	if (pane == PANE_CORES)
		return;
	struct pen name = pen_field(pen, wide ? NAME_WIDTH : NAME_WIDTH / 2);
	struct pen home = pen_field(pen, wide ? HOME_WIDTH : 0);

	name.end -= !wide;
	if (item->rank != NO_VALUE)
		pen_print(&name, ink, "#%" PRId64 " ", item->rank);
	pen_put(&name, ink, item->name);
	pen_print(&home, INK_FAINT, "CPU %" PRId64, item->cpu);
}

static void draw_cell(struct pen pen, const struct panel *panel, const struct item *item)
{
	draw_label(&pen, item, panel->view->pane, item->id == panel->view->chosen);
	if (panel->layout->grid.style == CELL_BAR) {
		draw_bar(pen, item);
		return;
	}
	draw_bar(pen_field(&pen, pen_room(&pen) - FIGURES_WIDTH), item);
	pen_print(&pen, INK_PLAIN, " %3.0f%%", 100 * item->running);
	if (item->late_ns > 0)
		pen_print(&pen, INK_ALARM, " +%s", duration_text((double)item->late_ns).s);
}

static void draw_glyph(struct pen *pen, const struct item *item, int place, bool chosen)
{
	int level = (int)lround(item->running * (LEVELS - 1));
	enum ink ink = item->straggles ? INK_ALARM : level ? INK_RUNNING : INK_FAINT;

	if (!place)
		pen_print(pen, INK_PLAIN, "%*" PRId64, GLYPH_MARGIN - 1, item->id);
	if (place % GLYPH_GROUP == 0)
		pen_field(pen, 1);
	if (chosen)
		pen_put(pen, INK_CHOSEN, item->straggles ? "!" : "o");
	else
		pen_put(pen, ink, item->straggles ? "!" : level ? level_glyph(level) : "·");
}

static void draw_heading(const struct panel *panel, int first, int shown, int count)
{
	static const char *const titles[PANE_COUNT] = { " Cores ", " Threads " };
	static const int legend_width = sizeof("  # running  # waiting for a CPU  ! straggler") - 1;
	struct pen pen = panel_row(panel, 0);

	for (enum pane pane = 0; pane < PANE_COUNT; pane++)
		pen_put(&pen, pane == panel->view->pane ? INK_CHOSEN : INK_FAINT, titles[pane]);
	if (shown < count)
		pen_print(&pen, INK_PLAIN, " %d-%d of %d", first + 1, first + shown, count);
	if (pen_room(&pen) < legend_width)
		return;
	pen_put(&pen, INK_RUNNING, panel->layout->grid.style == CELL_GLYPH ? "  ▁▄▇" : "  ▇");
	pen_put(&pen, INK_FAINT, " running");
	if (panel->layout->grid.style != CELL_GLYPH) {
		pen_put(&pen, INK_RUNNABLE, "  ▒");
		pen_put(&pen, INK_FAINT, " waiting for a CPU");
	}
	pen_put(&pen, INK_ALARM, "  !");
	pen_put(&pen, INK_FAINT, " straggler");
}

void draw_grid(const struct panel *panel)
{
	const struct view *view = panel->view;
	const struct grid *grid = &panel->layout->grid;
	const GArray *items = view->items[view->pane];
	int page = grid->across * grid->down, cursor = view_cursor(view);
	int first = MAX(cursor, 0) / page * page, shown = MIN(page, (int)items->len - first);
	struct pen pen = { 0 };

	draw_heading(panel, first, shown, (int)items->len);
	for (int i = 0; i < shown; i++) {
		const struct item *item = &g_array_index(items, struct item, first + i);

		if (i % grid->across == 0)
			pen = panel_row(panel, 1 + i / grid->across);
		if (grid->style == CELL_GLYPH)
			draw_glyph(&pen, item, i % grid->across, first + i == cursor);
		else
			draw_cell(pen_field(&pen, grid->cell_width), panel, item);
	}
}
