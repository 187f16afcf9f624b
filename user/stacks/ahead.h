/*
 * Walks a number of samples on several threads, ahead of the one that names and writes them. The
 * threads only read what earlier walks have learnt, and all else waits meanwhile, so nothing needs
 * a lock. Only this folder uses it.
 */
#pragma once

#include "stacks/walk.h"

struct walked {
	const struct sample_record *sample;
	bool known; /* else it must be walked again */
	bool whole;
	struct trail trail;
};

/* Begins as zeros. */
struct ahead {
	struct walked *walked;
	size_t room, count, next;
};

void ahead_clear(struct ahead *ahead);

/* Forgets those that were walked before. The calling thread is one of `threads`. */
void ahead_walk(struct ahead *ahead, struct terrain *terrain,
		const struct sample_record *const *samples, size_t count, int threads);

/* NULL if it was not walked, or not in full. Ask in their order; any may be left out. */
const struct walked *ahead_take(struct ahead *ahead, const struct sample_record *sample);
