/* The names of generated code, by address. What is added later wins. */
#pragma once

#include "base/frame.h"

struct jit_map;
struct jit_tables;

struct jit_map *jit_map_create(void);
void jit_map_destroy(struct jit_map *map);

/* `tables` stays the caller's, and may be NULL. */
void jit_map_put(struct jit_map *map, uint64_t start, uint64_t bytes, const char *name,
		 struct jit_tables *tables);

/*
 * Takes the whole lines of a perf map, and says how many bytes they were. Each is `START SIZE
 * NAME`, with the numbers in hexadecimal.
 */
size_t jit_map_add(struct jit_map *map, const char *text, size_t text_bytes);

/* A frame that the map owns, or NULL. */
struct frame *jit_map_find(const struct jit_map *map, uint64_t address);

/* Or NULL. */
struct jit_tables *jit_map_tables(const struct jit_map *map, uint64_t address);

/* About how much memory it takes, apart from the text of its names. */
size_t jit_map_bytes(const struct jit_map *map);
