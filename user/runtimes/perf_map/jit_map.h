/* The names in a perf map, whose lines are `START SIZE NAME` with the numbers in hexadecimal. */
#pragma once

#include "base/frame.h"

struct jit_map;

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/* Takes the whole lines of a text, and says how many bytes they were. Later lines win. */
size_t jit_map_add(struct jit_map *map, const char *text, size_t text_bytes);

/* A frame that the map owns, or NULL. */
struct frame *jit_map_find(const struct jit_map *map, uint64_t address);

/* About how much memory it takes, apart from the text of its names. */
size_t jit_map_bytes(const struct jit_map *map);
