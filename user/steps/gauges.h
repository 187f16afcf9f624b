/* Writes the readings of the first few gauges, and counts those of the rest. */
#pragma once

#include "steps/sink.h"

struct gauges;

struct gauges *gauges_create(struct sink *sink);
void gauges_destroy(struct gauges *gauges);

void gauges_add(struct gauges *gauges, const struct annotation_record *reading, int64_t step);
