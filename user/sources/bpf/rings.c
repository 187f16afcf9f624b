#include "sources/bpf/rings.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

#include "sources/kernel.h"

/*
 * Each CPU has a ring of its own while that takes no more than so many. Workers send their marks at
 * the same instant, and two that share a ring lose a quarter of a hit's cost to its lock.
 */
#define MAX_RINGS 16

/* A ring should outlast this long a delay in draining it, with stacks of this size. */
#define DELAY_S 0.05
#define LARGE_STACK_BYTES (32 * KIB)
#define MAX_RING_BYTES (16 * MIB)
#define MIN_DEEPEST_STACKS 4

struct rings {
	GArray *fds;
	struct ring_buffer *reader;
	GByteArray *batch;
	size_t max_bytes;
};

struct ring_plan rings_plan(int possible_cpus, int frequency_hz, uint32_t stack_limit_bytes,
			    bool off_cpu)
{
	int sharers = (possible_cpus + MAX_RINGS - 1) / MAX_RINGS;
	double flow_bytes = DELAY_S * LARGE_STACK_BYTES * frequency_hz * sharers;
	size_t bytes = MAX((size_t)MIN(flow_bytes, MAX_RING_BYTES),
			   (size_t)MIN_DEEPEST_STACKS * MAX(stack_limit_bytes, 512 * KIB));
	/* A visit waits while this one is a quarter full, and a stack must fit in the next half. */
	size_t off_cpu_bytes = 2 * (size_t)MAX(stack_limit_bytes, 512 * KIB);

	return (struct ring_plan){ .count = (possible_cpus + sharers - 1) / sharers + off_cpu,
				   .cpus_per_ring = sharers,
				   .ring_bytes = 1U << g_bit_storage(bytes - 1),
				   .off_cpu_bytes =
					   off_cpu ? 1U << g_bit_storage(off_cpu_bytes - 1) : 0 };
}

static int take_record(void *context, void *data, size_t reserved_bytes)
{
	struct rings *rings = context;
	const struct record_header *record = data;

	g_byte_array_append(rings->batch, data, MIN(record->size_bytes, reserved_bytes));
	return rings->batch->len < rings->max_bytes ? 0 : -ENOSPC;
}

static bool add_ring(struct rings *rings, uint32_t bytes)
{
	int fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "cprof_ring", 0, 0, bytes, NULL);

	if (fd < 0)
		return false;
	g_array_append_val(rings->fds, fd);
	if (rings->reader)
		return ring_buffer__add(rings->reader, fd, take_record, rings) == 0;
	rings->reader = ring_buffer__new(fd, take_record, rings, NULL);
	return rings->reader != NULL;
}

struct rings *rings_create(struct programs *programs, const struct ring_plan *plan, GError **error)
{
	struct rings *rings = g_new0(struct rings, 1);
	bool ok = true;

	rings->fds = array_of(int);
	g_array_set_clear_func(rings->fds, (GDestroyNotify)close_fd);
	for (int i = 0; ok && i < plan->count; i++)
		ok = add_ring(rings, plan->off_cpu_bytes && i == plan->count - 1
					     ? plan->off_cpu_bytes
					     : plan->ring_bytes) ||
		     kernel_explain(errno, "create a ring buffer", error);
	if (ok && programs_set_rings(programs, (int *)(void *)rings->fds->data, plan->count, error))
		return rings;
	rings_destroy(rings);
	return NULL;
}

void rings_destroy(struct rings *rings)
{
	ring_buffer__free(rings->reader);
	g_array_unref(rings->fds);
	g_free(rings);
}

int rings_poll_fd(const struct rings *rings)
{
	return ring_buffer__epoll_fd(rings->reader);
}

void rings_drain(struct rings *rings, GByteArray *batch, size_t max_bytes)
{
	rings->batch = batch;
	rings->max_bytes = max_bytes;
	ring_buffer__consume(rings->reader);
}
