/* Gives the places at which steps end their rows, and names them by the user's own code. */
#pragma once

#include "steps/worker.h"

struct sites;

struct sites *sites_create(struct sink *sink);
void sites_destroy(struct sites *sites);

/* Their rows may no longer be in the recording. */
void sites_forget(struct sites *sites);

/* The id of its row. `row` says what kind of site it is; without a name, it gets its caller's. */
uint32_t sites_find(struct sites *sites, const struct arrival *first, struct site_row row);

/* A call that returns into a binding is named by the stack of a sample that waits in it. */
void sites_see_wait(struct sites *sites, uint32_t place, const struct stack *stack);
