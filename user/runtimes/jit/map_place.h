/* Where a process that generates code would write its names: /tmp/perf-PID.map as it sees it. */
#pragma once

#include "process/processes.h"

/* It outlasts the process, and its mount namespace too. */
struct map_place;

/* For an image that ran at `time_ns`. NULL if its /tmp cannot be reached. */
struct map_place *map_place_create(const struct image *image, int64_t time_ns);
void map_place_destroy(struct map_place *place);

/* Opens the file for reading. -1 unless it is a plain file that the process may have written. */
int map_place_open(const struct map_place *place);
