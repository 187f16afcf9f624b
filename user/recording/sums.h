/* Keeps a recording's sums true of its samples as it is written. Only this folder uses it. */
#pragma once

#include "recording/database.h"

struct sums;

/*
 * Gives the database's SQL move_sample(OLD STEP, NEW STEP, STATE), by which to set a step, and
 * drop_sample(), by which to take back one that sums_add() has counted.
 */
struct sums *sums_create(struct database *database, const struct run *run);
void sums_destroy(struct sums *sums);

void sums_add(struct sums *sums, const struct sample_row *sample);

/* For a step whose number samples have been given. */
void sums_add_step(struct sums *sums, const struct step_row *step);

/* Before each commit. */
void sums_write(struct sums *sums);

/* Before the samples up to that time are deleted. */
void sums_prune(struct sums *sums, int64_t start_ns);
