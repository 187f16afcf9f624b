#include "runtimes/python/lines.h"

/* The forms of an entry from 3.11 on. Those below the first stay on the same line. */
enum form {
	FORM_ONE_LINE = 10, /* plus the number of lines to advance, up to 2 */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

#define ENTRY_START 0x80
#define VARINT_BITS 6
#define VARINT_MORE (1U << VARINT_BITS)

/* Pairs of a length in bytes and a change of line. */
static uint32_t find_in_pairs(const struct line_table *table, uint32_t instruction)
{
	uint32_t line = table->first_line;
	uint64_t end = 0;

	for (size_t at = 0; at + 1 < table->bytes; at += 2) {
		int8_t change = (int8_t)table->data[at + 1];

		line += change == INT8_MIN ? 0 : change;
		end += table->data[at];
		if (instruction < end / 2)
			return change == INT8_MIN ? 0 : line;
	}
	return 0;
}

static uint32_t signed_varint(const struct line_table *table, size_t at)
{
	uint32_t value = 0;

	for (int shift = 0; at < table->bytes && shift < 32; shift += VARINT_BITS) {
		value |= (table->data[at] & (VARINT_MORE - 1)) << shift;
		if (!(table->data[at++] & VARINT_MORE))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static uint32_t find_in_entries(const struct line_table *table, uint32_t instruction)
{
	uint32_t line = table->first_line, end = 0;

	for (size_t at = 0; at < table->bytes; at++) {
		uint8_t head = table->data[at];
		int form = head >> 3 & 15;

		if (!(head & ENTRY_START))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_varint(table, at + 1);
		else if (form >= FORM_ONE_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_ONE_LINE;
		end += (head & 7) + 1;
		if (instruction < end)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

int line_table_find(const struct line_table *table, uint32_t instruction)
{
	if (instruction == UINT32_MAX) /* the frame has not begun */
		instruction = 0;
	uint32_t line = table->minor_version == 10 ? find_in_pairs(table, instruction)
						   : find_in_entries(table, instruction);

	return line <= INT_MAX ? (int)line : 0;
}
