/* A recording's fragments, cut into steps. Private to pipeline.c. */
#pragma once

#include "pipeline/fragment.h"
#include "recording/reader.h"

struct identity {
	struct fragment fragment; /* only its name, label, stage and microbatch */
	uint64_t hash;
	bool numbered; /* it has run in a step that the program numbered */
	int index;     /* for the caller's use */
};

struct piece {
	struct identity *identity;
	int64_t step, begin_ns, end_ns;
};

struct cut {
	int64_t number;
	uint64_t shape; /* the same for cuts that have the same fragments */
	int64_t begin_ns, end_ns;
	GArray *pieces; /* of struct piece, as they began; no fragment twice */
	/* The cut that began at a repeated fragment under the same number, or NULL. */
	const struct cut *continuation;
};

struct cuts {
	GPtrArray *all; /* of struct cut, as they began */
	GHashTable *identities;
	bool truncated;
};

/* Names and labels are kept in `texts`. */
struct cuts cuts_read(struct reader *reader, GStringChunk *texts);
void cuts_clear(struct cuts *cuts);
