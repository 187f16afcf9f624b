/* Bursts in which something else has a made-up job's CPUs, booked as the kernel would book them. */
#pragma once

#include "madeup.h"

struct burst_source;

/* It has random numbers of its own, so that the job does the same work with and without it. */
struct burst_source *burst_source_create(const struct madeup *options);
void burst_source_destroy(struct burst_source *source);

/* Adds what the bursts cost a worker who sets out at `start_ns`, runs, and then perhaps sleeps. */
void burst_source_delay(struct burst_source *source, int64_t start_ns, struct share_row *share);
