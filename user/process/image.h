/* The mappings of one image through time. */
#pragma once

#include "process/files.h"

/* One program in one process: it begins at a fork or an exec, and ends at the next or at exit. */
struct image {
	struct image *older; /* under the same PID */
	struct files *files;
	struct lineage lineage;
	int64_t begin_ns;
	bool partial;	 /* it has mappings that the side band did not tell of */
	bool has_ended;	 /* so that /proc tells of another under its PID */
	bool forked;	 /* and so began with its parent's mappings */
	GArray *current; /* regions by address, none overlapping */
	GArray *retired; /* regions that others replaced, oldest first */
	struct image_attachment *attachments;
};

/* The executable mapping that held `address` at the time, or NULL. */
struct mapping *image_find(struct image *image, uint64_t address, int64_t time_ns);

/* The executable mappings now in force, by address; NULL past the last. */
struct mapping *image_mapping(struct image *image, size_t index);

/* The first of them whose file's name matches; see name_matches(). Or NULL. */
struct mapping *image_mapping_named(struct image *image, const char *patterns);

/* Finds and opens the mapping's file on first use. NULL if it has none, or it cannot be had. */
struct mapped_file *image_file(struct image *image, struct mapping *mapping);

/* Only one that has been opened already. */
struct mapped_file *mapping_known_file(const struct mapping *mapping);

/*
 * Opens the very inode that is mapped there now, where the above may give a copy with the same
 * build id. -1 if it is no longer mapped, or the process is stalled in a page fault.
 */
int image_open_inode(struct image *image, const struct mapping *mapping);

/* What a runtime has learnt of an image lives as long as the image does. NULL until attached. */
void *image_attachment(const struct image *image, const void *owner);
void image_attach(struct image *image, const void *owner, void *data, GDestroyNotify destroy);

/* The rest is for this folder. */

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
