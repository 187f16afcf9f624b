/* The ring into which the kernel writes a perf event's records. */
#pragma once

#include <linux/perf_event.h>

#include "base/base.h"

/* Room for the largest record. */
#define PERF_EVENT_WORDS ((UINT16_MAX + 1) / sizeof(uint64_t))

/* All zeros while it is closed. */
struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page;
	size_t bytes;
};

/* It takes over `fd`, unless it fails with errno set. `bytes` is a power of two. */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t bytes);
void perf_ring_close(struct perf_ring *ring);

/* The oldest record, or NULL. One that wraps around is put together in `room`. */
const struct perf_event_header *perf_ring_peek(const struct perf_ring *ring,
					       uint64_t room[PERF_EVENT_WORDS]);

/* Gives that record's place back to the kernel. */
void perf_ring_pass(struct perf_ring *ring, const struct perf_event_header *event);

/* Of any record but a sample, with the sample types that we ask for. */
static inline uint64_t perf_event_time_ns(const struct perf_event_header *event)
{
	return ((const uint64_t *)(const void *)event)[event->size / sizeof(uint64_t) - 1];
}
