/* Writes the product's outputs to memory, and aborts unless each is well formed. */
#pragma once

#include "fuzz.h"
#include "output/formats.h"
#include "pipeline/order.h"

void check_format(const struct format *format, const struct report *report);
void check_metrics(const struct diagnosis *diagnosis);

/* In every format. */
void check_diff(const struct report *before, const struct report *after);

/* Also checks the order itself, and the replay of it. False if there is no replay. */
bool check_schedule(const struct pipeline *pipeline, const GPtrArray *rules);
