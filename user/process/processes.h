/* What each process had mapped, and when. Used by one thread at a time. */
#pragma once

#include "process/image.h"

struct processes;

struct processes *processes_create(void);
void processes_destroy(struct processes *processes);

/* Takes a side-band record. They come oldest first, and before the samples that depend on them. */
void processes_apply(struct processes *processes, const struct record_header *record);

/*
 * Promises that nothing stamped before `time_ns` will be asked about again, so that ended images
 * and their files can go. Pointers to images, mappings and files hold until this call or the one
 * above.
 */
void processes_forget_before(struct processes *processes, int64_t time_ns);

/* The image that `pid` ran at the time. One from before the side band began is read from /proc. */
struct image *processes_image(struct processes *processes, uint32_t pid, int64_t time_ns);

/* The same, but NULL where that would have anything to read or to change. */
struct image *processes_known_image(const struct processes *processes, uint32_t pid,
				    int64_t time_ns);
