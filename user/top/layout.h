/* Where each part of a view goes on a screen of a given size. */
#pragma once

#include "top/view.h"

enum cell_style {
	CELL_FULL,  /* a bar with its figures */
	CELL_BAR,   /* a number and a short bar */
	CELL_GLYPH, /* one character, in groups, after the number of the row's first */
};

#define GLYPH_GROUP 8
#define GLYPH_MARGIN 5

/* Items go from left to right, then down, and in pages if they must. */
struct grid {
	enum cell_style style;
	int across, down, cell_width;
};

/* From the top down. */
enum band_name {
	BAND_TITLE,
	BAND_VERDICT,
	BAND_FINDINGS_PAGE, /* takes the place of all but the title and the keys */
	BAND_ACCOUNT,
	BAND_STEPS,
	BAND_PIPELINE,
	BAND_GRID,
	BAND_FUNCTIONS,
	BAND_CAVEATS,
	BAND_OUTPUT,
	BAND_WARNING,
	BAND_KEYS,
	BAND_COUNT,
};

/* One for which there is no room has no height. */
struct band {
	int top, height;
};

struct layout {
	int width;
	struct band bands[BAND_COUNT];
	struct grid grid; /* below its band's heading */
};

struct layout layout_of(const struct view *view, int height, int width);
