#include "sources/perf_ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool perf_ring_map(struct perf_ring *ring, int fd, size_t bytes)
{
	void *page = mmap(NULL, getpagesize() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page != MAP_FAILED)
		*ring = (struct perf_ring){ .fd = fd, .page = page, .bytes = bytes };
	return page != MAP_FAILED;
}

void perf_ring_close(struct perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, getpagesize() + ring->bytes);
	close(ring->fd);
	*ring = (struct perf_ring){ 0 };
}

const struct perf_event_header *perf_ring_peek(const struct perf_ring *ring,
					       uint64_t room[PERF_EVENT_WORDS])
{
	const char *data = (const char *)ring->page + ring->page->data_offset;
	size_t at = ring->page->data_tail % ring->bytes;
	const struct perf_event_header *event = (const void *)(data + at);

	if (ring->page->data_tail >= __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
		return NULL;
	if (at + event->size <= ring->bytes)
		return event;
	memcpy(room, event, ring->bytes - at);
	memcpy((char *)room + ring->bytes - at, data, event->size - (ring->bytes - at));
	return (const void *)room;
}

void perf_ring_pass(struct perf_ring *ring, const struct perf_event_header *event)
{
	__atomic_store_n(&ring->page->data_tail, ring->page->data_tail + event->size,
			 __ATOMIC_RELEASE);
}
