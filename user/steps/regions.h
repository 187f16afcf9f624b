/*
 * Makes steps of OpenMP's parallel regions. The barrier at a region's end is no call that we could
 * probe, so a worker arrives when the region's function returns.
 */
#pragma once

#include "steps/emit.h"

struct regions;

struct regions *regions_create(struct emitter *emitter, GHashTable *workers);
void regions_destroy(struct regions *regions);

/* Each advances the worker. */
void regions_fork(struct regions *regions, struct worker *master, const struct mark_record *mark);
void regions_begin(struct regions *regions, struct worker *worker, const struct mark_record *mark);
void regions_end(struct worker *worker, const struct mark_record *mark);

/* A master who marks anything after its region's end, or exits, shows that all have arrived. */
void regions_join(struct regions *regions, struct worker *worker, bool exits);

/* Tells apart the teams that are at an explicit barrier. */
int64_t regions_team(const struct worker *worker, const struct mark_record *mark);
