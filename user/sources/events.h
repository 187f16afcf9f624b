/* What the kernel can count besides time. */
#pragma once

#include "base/base.h"

struct counted_event {
	const char *name;
	uint32_t type; /* this and the next: as perf_event_open() takes them */
	uint64_t config;
	int64_t usual_rate_hz; /* on a busy CPU */
};

/* Fails with a list of what there is. */
const struct counted_event *event_named(const char *name, GError **error);

/* So many events lie between two samples, for about that many samples a second. */
int64_t event_period(const struct counted_event *event, int frequency_hz);

/* Counts on that CPU, and with a period also samples. -1 and errno on failure. */
int event_open(const struct counted_event *event, int64_t period, int cpu);

/* False only where the machine cannot count it, as most virtual ones cannot. */
bool event_exists(const struct counted_event *event);

/* Whether a worker's instructions and cycles can be counted. */
bool events_check_counters(GError **error);
