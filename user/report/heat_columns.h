/* Divides a heat map's steps into columns, and lists them. */
#pragma once

#include "report/heat.h"

/* Sets the map's `steps`, `columns` and `listed`, and what leads from a step to them. */
void lay_out_columns(struct heatmap *map, struct job *job, const struct selection *selection);
