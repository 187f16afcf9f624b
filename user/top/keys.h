/* What each key does to a view. */
#pragma once

#include "top/layout.h"

/* `key` is as getch() gives it. False if it asks to quit. */
bool view_press(struct view *view, const struct grid *grid, int key);
