/* A made-up process's memory, which a fuzzer's input then damages. */
#pragma once

#include "fuzz.h"
#include "process/memory.h"

#define MEMORY_START 0x100000

/* Each appends to `image`, which begins at MEMORY_START, and gives the address. */
uint64_t place_bytes(GByteArray *image, const void *bytes, size_t count);
uint64_t place_text(GByteArray *image, const char *text);
#define PLACE_WORDS(image, ...)                                                                    \
	place_bytes(image, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

void poke(GByteArray *image, uint64_t address, uint64_t value, size_t bytes);

/* A copy with the changes that the input asks for. It holds until the next call. */
struct memory damaged_memory(const GByteArray *image, struct fuzz_input *input);

/* Inputs that ask for no change. */
void add_harmless_seeds(GPtrArray *seeds);
