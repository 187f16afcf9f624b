/*
 * Marks say nothing of whose steps they are, so each program is taken for one team: a launcher's
 * ranks, or a process with its forks. Copies of one program that were started one by one are a team
 * too, as the stages of a pipeline are, unless each marks in several threads.
 */
#pragma once

#include "steps/named.h"

struct named_teams;

struct named_teams *named_teams_create(struct emitter *emitter, GHashTable *workers,
				       enum step_source source, const char *name);
void named_teams_destroy(struct named_teams *teams);

/* For a worker that begins a step: its team, which it joins if it has none. */
struct named_steps *named_teams_join(struct named_teams *teams, struct worker *worker,
				     uint32_t pid);

/* The team of that process, or else the one that was joined last; NULL if there is none. */
struct named_steps *named_teams_find(const struct named_teams *teams, uint32_t pid);

void named_teams_leave(struct named_teams *teams, struct worker *worker);
