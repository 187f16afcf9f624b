#include "runtimes/go/go_table.h"

#include <string.h>

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1 /* adds a function's first line, before its flags */

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

/* Generic functions spell out their type arguments, but not at this length. */
#define MAX_NAME_BYTES (64 * KIB)

/* A function moves its stack pointer twice for each return; a forged one could go on for ever. */
#define MAX_PROGRAM_STEPS 65536

struct header {
	uint32_t magic;
	uint16_t zero;
	uint8_t instruction_bytes;
	uint8_t pointer_bytes;
	uint64_t function_count;
	uint64_t file_count;
	uint64_t text_start;
	uint64_t names_at;
	uint64_t units_at;
	uint64_t files_at;
	uint64_t programs_at;
	uint64_t functions_at;
};

/* These are sorted, and one more marks the end of the last function. */
struct index_row {
	uint32_t text_offset;
	uint32_t entry_at;
};

/* As much of it as all layouts share. */
struct entry {
	uint32_t text_offset;
	uint32_t name_at;
	uint32_t argument_bytes;
	uint32_t defer_return;
	uint32_t sp_program_at; /* or 0 */
};

static bool read_at(const struct go_table *table, uint64_t at, void *value, size_t value_bytes)
{
	if (at > table->size_bytes || table->size_bytes - at < value_bytes)
		return false;
	memcpy(value, table->bytes + at, value_bytes);
	return true;
}

bool go_table_parse(struct go_table *table, const uint8_t *bytes, size_t size_bytes)
{
	struct header header;

	if (size_bytes < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	if ((header.magic != MAGIC_1_18 && header.magic != MAGIC_1_20) || header.zero ||
	    header.pointer_bytes != sizeof(uint64_t) || !header.instruction_bytes ||
	    header.names_at < sizeof(header) || header.programs_at < header.names_at ||
	    header.functions_at < header.programs_at || header.functions_at > size_bytes ||
	    header.function_count >= (size_bytes - header.functions_at) / sizeof(struct index_row))
		return false;
	*table = (struct go_table){
		.bytes = bytes,
		.size_bytes = size_bytes,
		.text_start = header.text_start,
		.function_count = header.function_count,
		.names_at = header.names_at,
		.programs_at = header.programs_at,
		.functions_at = header.functions_at,
		.flags_at = header.magic == MAGIC_1_18 ? 37 : 41,
		.instruction_bytes = header.instruction_bytes,
	};
	return true;
}

static struct index_row row_at(const struct go_table *table, uint64_t index)
{
	struct index_row row = { 0 };

	read_at(table, table->functions_at + index * sizeof(row), &row, sizeof(row));
	return row;
}

static bool read_varint(const struct go_table *table, uint64_t *at, uint32_t *value)
{
	uint8_t byte;

	*value = 0;
	for (int shift = 0; shift < 32 && read_at(table, (*at)++, &byte, 1); shift += 7) {
		*value |= (uint32_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return true;
	}
	return false;
}

/* A program is pairs: a zigzag change of the value, then for how many instructions it holds. */
static int32_t run_program(const struct go_table *table, uint64_t at, uint64_t offset)
{
	uint32_t value = UINT32_MAX, change, length;
	uint64_t end = 0;

	for (int step = 0; step < MAX_PROGRAM_STEPS; step++) {
		if (!read_varint(table, &at, &change) || (!change && step) ||
		    !read_varint(table, &at, &length))
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)length * table->instruction_bytes;
		if (offset < end)
			return value < INT32_MAX / 2 ? (int32_t)value : -1;
	}
	return -1;
}

static const char *name_at(const struct go_table *table, uint64_t at)
{
	if (at >= table->size_bytes || !table->bytes[at] ||
	    !memchr(table->bytes + at, 0, MIN(table->size_bytes - at, MAX_NAME_BYTES)))
		return NULL;
	return (const char *)table->bytes + at;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	uint64_t offset = address - table->text_start, low = 0, high = table->function_count + 1;
	struct entry entry;
	uint8_t flags;

	while (low < high) {
		uint64_t middle = (low + high) / 2;

		if (row_at(table, middle).text_offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || low > table->function_count)
		return false;
	struct index_row row = row_at(table, low - 1);
	uint64_t entry_at = table->functions_at + row.entry_at;

	if (!read_at(table, entry_at, &entry, sizeof(entry)) ||
	    !read_at(table, entry_at + table->flags_at, &flags, 1) ||
	    entry.text_offset != row.text_offset)
		return false;
	*function = (struct go_function){
		.start = table->text_start + row.text_offset,
		.name = name_at(table, table->names_at + entry.name_at),
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stacks = flags & FLAG_WRITES_SP,
		.frame_bytes = -1,
	};
	if (entry.sp_program_at)
		function->frame_bytes = run_program(table, table->programs_at + entry.sp_program_at,
						    offset - row.text_offset);
	return function->name != NULL;
}

uint64_t go_table_start_of(const struct go_table *table, const char *name)
{
	for (uint64_t i = 0; i < table->function_count; i++) {
		struct index_row row = row_at(table, i);
		struct entry entry;

		if (read_at(table, table->functions_at + row.entry_at, &entry, sizeof(entry)) &&
		    g_strcmp0(name_at(table, table->names_at + entry.name_at), name) == 0)
			return table->text_start + row.text_offset;
	}
	return 0;
}
