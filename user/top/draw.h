/* From a view to a window. It shows what the diagnosis says, and finds out nothing itself. */
#pragma once

#include <curses.h>

#include "top/view.h"

/* Fills the whole window, whatever its size. The caller refreshes it. */
void draw_view(WINDOW *window, const struct view *view);
