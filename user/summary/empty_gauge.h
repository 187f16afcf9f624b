/* Tells whether things take longer when a gauge is empty. */
#pragma once

#include "diagnosis/diagnosis.h"

/* A step or, where there are none, the time from one reading to its thread's next. */
struct gauged_span {
	int64_t duration_ns;
	int64_t usual_ns; /* of its site, so that long and short kinds of step compare fairly */
	bool empty;
};

/* Sets `starves`, and what that costs, for one of `gauges` that are tried. Sorts the spans. */
void judge_empty_gauge(struct gauge *gauge, GArray *spans, guint gauges);
