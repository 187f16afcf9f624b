/* Where a flame graph's boxes go, and which are worth drawing. */
#pragma once

#include "model/flame.h"

/* Both are shares of the whole width. */
struct flame_box {
	const struct flame_node *node;
	double left, width;
};

struct flame_layout {
	GArray *boxes; /* widest first; the caller frees it */
	uint32_t rows;
	size_t left_out;
};

/* A stack is as wide as in the run where it took longer, so that what has gone still shows. */
struct flame_layout flame_lay_out(const struct flame *flame, double min_width);
