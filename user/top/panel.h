/* One band of the screen, as those who draw it get it. */
#pragma once

#include "top/layout.h"
#include "top/pen.h"

struct panel {
	WINDOW *window;
	const struct view *view;
	const struct layout *layout;
	struct band band;
};

/* A pen for a row below the band has no room, and so writes nothing. */
static inline struct pen panel_row(const struct panel *panel, int row)
{
	return (struct pen){ panel->window, panel->band.top + row, 0,
			     row < panel->band.height ? panel->layout->width : 0 };
}

/* Breaks lines between words, and cuts the band's last one short. Returns the next free row. */
int draw_paragraph(const struct panel *panel, int row, enum ink ink, const char *text);

void draw_verdict(const struct panel *panel);
void draw_caveat_kinds(const struct panel *panel);
void draw_findings_page(const struct panel *panel);
void draw_steps(const struct panel *panel);
void draw_grid(const struct panel *panel);
