/* What one draining of the kernel's buffers gave. It is all that later stages see of the kernel. */
#pragma once

#include "base/base.h"
#include "records.h"

struct batch {
	GByteArray *sideband;  /* records, oldest first; all that the others depend on */
	GByteArray *records;   /* from the rings, in no order */
	GArray *cpus;	       /* of struct cpu_state: the counters so far, by CPU */
	int64_t drained_ns;    /* the rings held nothing older after this batch */
	int64_t ring_bytes;    /* the room in all rings together */
	int64_t all_asleep_ns; /* so far; only from a source that cannot sample sleeping threads */
	uint32_t lost_ends;    /* so far; see struct controls */
	bool last;
};

/* With room for so many bytes of records, which saves copying them again as they come. */
struct batch *batch_create(size_t expected_bytes);
void batch_destroy(struct batch *batch);

/* The record after `record`, or the first if that is NULL. NULL at the end. */
static inline const struct record_header *record_after(const GByteArray *records,
						       const struct record_header *record)
{
	size_t at = record ? (const guint8 *)record - records->data + record->size_bytes : 0;

	return at < records->len ? (const void *)(records->data + at) : NULL;
}
