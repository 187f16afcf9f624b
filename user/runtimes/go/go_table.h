/* Go's table of functions, `.gopclntab`, as Go 1.18 and later lay it out for 64-bit programs. */
#pragma once

#include "base/base.h"

/* Where the header keeps `text_start`, which a PIE may leave to a relocation. */
#define GO_TEXT_START_AT 24

/* A view of bytes that anyone may have written. */
struct go_table {
	const uint8_t *bytes;
	size_t size_bytes;
	uint64_t text_start;
	uint64_t function_count;
	uint64_t names_at;
	uint64_t programs_at;
	uint64_t functions_at;
	uint32_t flags_at; /* within a function's entry */
	uint32_t instruction_bytes;
};

struct go_function {
	uint64_t start;
	const char *name; /* within the table's bytes */
	bool is_outermost;
	bool switches_stacks;
	int32_t frame_bytes; /* how far it has lowered the stack pointer at the address, or -1 */
};

/* False if the bytes do not begin with a table. They must outlive it. */
bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size_bytes);

/* False if no function holds the address. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* The address of the function of that name, or 0. It looks at each. */
uint64_t go_table_start_of(const struct go_table *table, const char *name);
