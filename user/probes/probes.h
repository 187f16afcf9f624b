/*
 * Keeps probes on the target's barriers and marks, as processes start and libraries load, and
 * takes them away for a while when they cost more than their budget.
 */
#pragma once

#include "process/processes.h"
#include "sources/capture.h"

struct probes;

/*
 * NULL if the source of events has no probes. `wanted` holds struct wanted, and like the others
 * must outlive the result.
 */
struct probes *probes_create(const struct capture *capture, struct processes *processes,
			     GPtrArray *wanted);
void probes_destroy(struct probes *probes);

/* Says that a process is the target's, and worth searching. */
void probes_follow(struct probes *probes, uint32_t pid);

/* These take records as soon as they come, since some ask for action. */
void probes_see_sideband(struct probes *probes, const struct record_header *record);
void probes_see_mark(struct probes *probes, const struct mark_record *mark);
void probes_see_annotation(struct probes *probes);

/* Acts on what the calls above have said. Call it after each batch. */
void probes_update(struct probes *probes);

/* The time without probes since the last call. */
int64_t probes_take_unprobed_ns(struct probes *probes);
