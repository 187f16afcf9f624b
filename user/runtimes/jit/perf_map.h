/* Names for generated code, from the perf map that its process writes as it runs. */
#pragma once

#include "base/frame.h"
#include "process/image.h"

struct perf_map;

/* For an image that ran at that time. The map need not be there yet. */
struct perf_map *perf_map_create(const struct image *image, int64_t time_ns);
void perf_map_destroy(struct perf_map *map);

/* Or NULL. The frame holds until a call with a later time. */
struct frame *perf_map_find(struct perf_map *map, uint64_t address, int64_t time_ns);
