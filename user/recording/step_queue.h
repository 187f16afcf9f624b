/* Writes steps many at a time, since a fast job has thousands a second. Only this folder uses it.
 */
#pragma once

#include "recording/database.h"

struct step_queue;

/* Gives the database's SQL is_in_last_step(THREAD). */
struct step_queue *step_queue_create(struct database *database);
void step_queue_destroy(struct step_queue *queue);

void step_queue_add(struct step_queue *queue, const struct step_row *step,
		    const struct share_row *shares, size_t count);

/* Of those that are not written yet. */
int64_t step_queue_length(const struct step_queue *queue);

/* Before each commit, and before pruning. */
void step_queue_flush(struct step_queue *queue);
