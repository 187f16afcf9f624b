#include "top/keys.h"

#include <curses.h>

#define ESCAPE 27

/* How many items a key moves by; 0 for other keys. */
static int stride_of(int key, const struct grid *grid)
{
	const int strides[][3] = {
		{ KEY_LEFT, KEY_RIGHT, 1 },
		{ 'h', 'l', 1 },
		{ KEY_UP, KEY_DOWN, grid->across },
		{ 'k', 'j', grid->across },
		{ KEY_PPAGE, KEY_NPAGE, grid->across * grid->down },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(strides); i++)
		if (key == strides[i][0] || key == strides[i][1])
			return key == strides[i][0] ? -strides[i][2] : strides[i][2];
	return 0;
}

bool view_press(struct view *view, const struct grid *grid, int key)
{
	int count = (int)view->items[view->pane]->len;

	if (stride_of(key, grid)) {
		view_move(view, stride_of(key, grid));
	} else if (key == KEY_HOME || key == KEY_END) {
		view_move(view, 0);
		view_move(view, key == KEY_HOME ? -count : count);
	} else if (key == '\t' || key == KEY_BTAB) {
		view_switch_pane(view);
	} else if (key == ESCAPE) {
		view_choose(view, NOTHING_CHOSEN);
	} else if (key == 'f') {
		view->shows_findings = !view->shows_findings;
	} else if (key == ' ') {
		view->paused = !view->paused;
	}
	return key != 'q' && key != 'Q';
}
