#include "sources/batch.h"

struct batch *batch_create(size_t expected_bytes)
{
	struct batch *batch = g_new0(struct batch, 1);

	batch->sideband = g_byte_array_new();
	batch->records = g_byte_array_sized_new(expected_bytes);
	batch->cpus = array_of(struct cpu_state);
	return batch;
}

void batch_destroy(struct batch *batch)
{
	g_byte_array_unref(batch->sideband);
	g_byte_array_unref(batch->records);
	g_array_unref(batch->cpus);
	g_free(batch);
}
