#include "top/layout.h"

#define MIN_CORE_WIDTH 38
#define MIN_THREAD_WIDTH 70
#define MIN_BAR_WIDTH 10

/* The verdict's room follows the width and not the text, so that nothing jumps as it changes. */
#define VERDICT_CHARACTERS 360

/* Each has a heading. */
#define STEPS_ROWS 3
#define FEW_FUNCTION_ROWS 5

/* The page of findings has a title above it and the keys below. */
#define MIN_PAGE_HEIGHT 3

/* From this height on, blank lines are worth their room. */
#define ROOMY_HEIGHT 30

static int rows_for(int count, int across)
{
	return (count + across - 1) / across;
}

/* As few cells in a row as show everything, for that makes the longest bars. */
static struct grid cells(enum cell_style style, int count, int rows, int width, int least_width)
{
	int across = CLAMP(rows_for(count, rows), 1, MAX(width / least_width, 1));

	return (struct grid){ style, across, rows_for(count, across), width / across };
}

static struct grid glyphs(int count, int width)
{
	int groups = MAX((width - GLYPH_MARGIN + 1) / (GLYPH_GROUP + 1), 1);
	/* A power of two, so that sockets and dies begin rows. */
	int across = GLYPH_GROUP << (g_bit_storage(groups) - 1);

	return (struct grid){ CELL_GLYPH, across, rows_for(count, across), 1 };
}

/* The richest style in which every core fits. Threads need their names, and so come in pages. */
static struct grid grid_of(const struct view *view, int rows, int width)
{
	int count = MAX((int)view->items[view->pane]->len, 1);
	bool cores = view->pane == PANE_CORES;
	struct grid grid =
		cells(CELL_FULL, count, rows, width, cores ? MIN_CORE_WIDTH : MIN_THREAD_WIDTH);

	if (cores && (grid.down > rows || width < MIN_CORE_WIDTH))
		grid = cells(CELL_BAR, count, rows, width, MIN_BAR_WIDTH);
	if (cores && grid.down > rows)
		grid = glyphs(count, width);
	grid.down = MIN(grid.down, rows);
	return grid;
}

/* Lets a band grow to `height`, as far as rows are left. */
static void grant(struct band *band, int height, int *left)
{
	int more = CLAMP(height - band->height, 0, *left);

	band->height += more;
	*left -= more;
}

static bool has_gap_before(int name)
{
	return name == BAND_VERDICT || name == BAND_ACCOUNT || name == BAND_GRID ||
	       name == BAND_FUNCTIONS;
}

static struct layout overview(const struct view *view, int height, int width)
{
	struct layout layout = { .width = MAX(width, 1) };
	struct band *bands = layout.bands;
	bool roomy = height >= ROOMY_HEIGHT;
	int left = height, top = 0;
	/* What matters most comes first, and a band may come again for more. */
	const struct {
		enum band_name name;
		int height;
	} requests[] = {
		{ BAND_VERDICT, 1 },
		{ BAND_KEYS, 1 },
		{ BAND_GRID, 2 },
		{ BAND_VERDICT, 2 },
		{ BAND_WARNING, view->warning != NULL },
		{ BAND_FUNCTIONS, 2 },
		{ BAND_STEPS, 2 },
		{ BAND_TITLE, 1 },
		{ BAND_CAVEATS, view->whole && view->whole->caveats->len },
		{ BAND_ACCOUNT, view->whole && view->whole->efficiency.workers },
		{ BAND_PIPELINE, view->whole && view->whole->pipeline.steps },
		{ BAND_GRID, 1 + grid_of(view, 4, layout.width).down },
		{ BAND_VERDICT, MAX(rows_for(VERDICT_CHARACTERS, layout.width), 3) + roomy },
		{ BAND_OUTPUT, view->output != NULL },
		{ BAND_FUNCTIONS, FEW_FUNCTION_ROWS },
		{ BAND_STEPS, STEPS_ROWS + roomy },
	};

	for (int name = 0; name < BAND_COUNT; name++)
		left -= roomy && has_gap_before(name);
	for (size_t i = 0; i < G_N_ELEMENTS(requests); i++)
		grant(&bands[requests[i].name], requests[i].height, &left);
	int grid_rows = bands[BAND_GRID].height - 1 + (roomy ? left * 2 / 3 : left);

	layout.grid = grid_of(view, MAX(grid_rows, 1), layout.width);
	left += bands[BAND_GRID].height;
	bands[BAND_GRID].height = 0;
	grant(&bands[BAND_GRID], 1 + layout.grid.down, &left);
	bands[BAND_FUNCTIONS].height += left;
	for (int name = 0; name < BAND_COUNT; name++) {
		bands[name].top = top + (roomy && has_gap_before(name));
		top = bands[name].top + bands[name].height;
	}
	return layout;
}

struct layout layout_of(const struct view *view, int height, int width)
{
	struct layout layout = overview(view, height, width);

	if (!view->shows_findings || !view->whole || height < MIN_PAGE_HEIGHT)
		return layout;
	return (struct layout){
		.width = layout.width,
		.grid = layout.grid,
		.bands = { [BAND_TITLE] = { .top = 0, .height = 1 },
			   [BAND_FINDINGS_PAGE] = { .top = 1, .height = height - 2 },
			   [BAND_KEYS] = { .top = height - 1, .height = 1 } },
	};
}
