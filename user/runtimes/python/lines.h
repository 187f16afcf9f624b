/* Reads a code object's co_linetable. */
#pragma once

#include "base/base.h"

struct line_table {
	const uint8_t *data;
	size_t bytes;
	uint32_t first_line;
	uint32_t minor_version;
};

/* Zero if the instruction has no line, or lies past the end of the table. */
int line_table_find(const struct line_table *table, uint32_t instruction);
