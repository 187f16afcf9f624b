/* What /proc says of a process now, for when the side band did not see it happen. */
#pragma once

#include "process/image.h"

/* A thread that still has the process's memory, which an ended main thread has not; or 0. */
uint32_t procfs_live_thread(uint32_t pid);

/* Appends the executable mappings to an array of regions, by address. */
void procfs_read_regions(uint32_t pid, GArray *regions);

/* Or 0. */
uint32_t procfs_parent(uint32_t pid);
