/* Writes along one row of a window: never past its edge, and with any text kept as text. */
#pragma once

#include <curses.h>

#include "base/base.h"

/* Colour only ever repeats what a shape or a word says. */
enum ink {
	INK_PLAIN,
	INK_STRONG,
	INK_FAINT,
	INK_CHOSEN,
	INK_RUNNING,
	INK_RUNNABLE,
	INK_ALARM,
	INK_COUNT,
};

struct pen {
	WINDOW *window;
	int y, x, end;
};

/* Until this is called, there are no colours. */
void pen_use_colours(void);

/* UTF-8. What is cut off ends in an ellipsis, and what the locale lacks gets a stand-in. */
void pen_put(struct pen *pen, enum ink ink, const char *text);
void pen_print(struct pen *pen, enum ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Moves on by `width`, and returns a pen for what it passed. */
struct pen pen_field(struct pen *pen, int width);

static inline int pen_room(const struct pen *pen)
{
	return MAX(pen->end - pen->x, 0);
}

#define LEVELS 8

/* A block that fills `level` eighths of a character, from below. */
const char *level_glyph(int level);

/* The columns that `text` takes. */
int text_width(const char *text);
