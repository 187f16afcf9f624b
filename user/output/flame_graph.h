/* Draws a flame as SVG that needs no script, style sheet or other file. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"
#include "model/flame.h"

struct swatch {
	const char *name;
	const char *colour;
};

/* All texts are plain; they are escaped as they are drawn. */
struct flame_graph {
	const struct flame *flame;
	const char *title, *subtitle;
	const char *if_empty;
	const GArray *caveats; /* of struct caveat */

	const struct swatch *swatches; /* the legend has those that are used */
	size_t swatch_count;
	size_t (*swatch_of)(const struct flame *flame, const struct flame_node *node);

	/* Appends what a box's tooltip says after its name. */
	void (*describe)(GString *text, const struct flame_node *node, const void *context);
	const void *context;
};

void draw_flame_graph(FILE *out, const struct flame_graph *graph);
