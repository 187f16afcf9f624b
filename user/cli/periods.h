/* Writes the results of each finished recording of a run, on a thread of its own. */
#pragma once

#include "cli/reporter.h"
#include "recording/file.h"

struct period {
	struct recording_file *file;
	int64_t unix_ns; /* of its start, as the names have it */
};

struct periods;

struct periods *periods_create(const struct options *options, const struct reporter *reporter);

/* Claims the recording of a period that begins now. Without `-o X.cprof` it is a temporary one. */
bool periods_claim_next(struct periods *periods, struct period *period, GError **error);

/* Takes over one that will be written no further. */
void periods_add(struct periods *periods, struct period *period);

/* True, with a warning, while so many wait to be written that the present one should go on. */
bool periods_are_behind(struct periods *periods);

/* Waits for all results, and reports the first failure. */
bool periods_finish(struct periods *periods, GError **error);
