/* Jobs whose ranks have teams of threads, where a worker can be late among either. */
#pragma once

#include "summary/analysis.h"

/* Whether a host's ranks have such teams. */
bool host_is_hybrid(const struct analysis *analysis, uint32_t host);

enum among late_among(const struct analysis *analysis, const struct site *site);

/* Adds those that the report of one host alone has found among a rank's threads. */
void adopt_late_threads(struct diagnosis *diagnosis, const struct diagnosis *of_host);

/* A rank whose threads are evened out gains the job only as much as it is late among the ranks. */
void cap_savings_within_ranks(struct analysis *analysis);
