/* Prometheus's text format. docs/serve.md lists the metrics. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Since the start, whereas a live diagnosis covers only the window. */
struct running_totals {
	int64_t kept, lost, whole, own_cpu_ns;
	int64_t diagnoses, process_cpu_ns, resident_bytes;
};

void write_metrics(FILE *out, const struct diagnosis *diagnosis,
		   const struct running_totals *totals);
