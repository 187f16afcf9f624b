/*
 * A job's samples, one round at a time: what each thread did at about the same moment.
 *
 * A round has about one sample of each busy CPU, and no two are simultaneous. So a round tells
 * what ran together only of things that last longer than it does.
 */
#pragma once

#include "model/scan.h"

struct round {
	uint32_t host;
	int64_t number; /* from the run's origin; one with no sample is not visited */
	int64_t start_ns, length_ns;
	const struct sample *samples; /* in order of time, on the CPU or off it, selected or not */
	size_t count;
};

typedef void visit_round(void *context, const struct round *round);

static inline int64_t round_length_ns(const struct run *run)
{
	return MAX(NS_PER_S / MAX(run->frequency_hz, 1), 1);
}

/* Visits each host's rounds in order. The rest is as in samples_scan(). */
double rounds_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		   visit_round *visit, void *context);
