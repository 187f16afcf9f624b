/* The mappings of one image through time. */
#pragma once

#include "process/files.h"

/* A mapping, with when it was in force. */
struct region {
	struct mapping mapping; /* first, so that each can be had from the other */
	struct origin *origin;
	int64_t from_ns;
	int64_t until_ns;
	bool searched; /* for its file */
};

struct image {
	struct image *older; /* under the same PID */
	struct files *files;
	struct lineage lineage;
	int64_t begin_ns;
	bool partial;	 /* it has mappings that the side band did not tell of */
	bool forked;	 /* and so began with its parent's mappings */
	GArray *current; /* regions by address, none overlapping */
	GArray *retired; /* regions that others replaced, oldest first */
	void *attachment;
	GDestroyNotify destroy_attachment;
};

struct image *image_create(struct files *files, const struct lineage *lineage, int64_t begin_ns);

/* Destroys the older ones too. */
void image_destroy(struct image *image);

void image_map(struct image *image, const struct map_record *record);

/* Both fill in the addresses about which the image knows nothing. */
void image_inherit(struct image *image, const struct image *parent);
void image_read_procfs(struct image *image);

/* Forgets all mappings, and becomes partial. */
void image_distrust(struct image *image);

void image_forget_before(struct image *image, int64_t time_ns);
