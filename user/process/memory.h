/* Reads what a live process has in its memory now, which may not be what it had at a sample. */
#pragma once

#include "process/image.h"

/* Any file whose offsets are addresses. */
struct memory {
	int fd;		 /* or -1 */
	bool is_gone;	 /* the process has ended, or runs another program */
	bool is_stalled; /* see base/stall.h; meanwhile nothing is read */

	/* It rises for each batch of samples. What was read in an earlier one may be out of date.
	 */
	uint32_t epoch;
	int64_t epoch_ns, looked_for_stall_ns;
};

/* For a sample of that time. The image owns the result, which is never NULL. */
struct memory *image_memory(struct image *image, int64_t time_ns);

/* False, with zeros, unless all the bytes could be read. */
bool memory_read(struct memory *memory, uint64_t address, void *to, size_t bytes);

/* A little-endian number of up to 8 bytes; or 0. */
uint64_t memory_number(struct memory *memory, uint64_t address, size_t bytes);

static inline uint64_t memory_word(struct memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

/* Each is NULL if it cannot be read, and else the caller frees it. The first ends with a NUL. */
void *memory_copy(struct memory *memory, uint64_t address, size_t bytes);
char *memory_string(struct memory *memory, uint64_t address, size_t max_bytes);

/* Whether what was checked in that epoch must be checked again. Nothing can be, once it is gone. */
static inline bool memory_may_differ(const struct memory *memory, uint32_t epoch)
{
	return epoch != memory->epoch && !memory->is_gone && !memory->is_stalled;
}
