/* A Go table of any bytes. */
#include <string.h>

#include "fuzz.h"
#include "runtimes/go/go.h"
#include "runtimes/go/go_table.h"

#define TEXT_START 0x401000
#define FUNCTION_BYTES 0x100
#define PROLOGUE_BYTES 4
#define HEADER_BYTES 72
#define ENTRY_BYTES 44
#define MAX_ROWS_PROBED 32

static const struct {
	const char *name;
	uint8_t flags;
	int frame_bytes;
} functions[] = { { "main.main", 0, 24 },
		  { "runtime.goexit", 1, 0 },
		  { "runtime.mcall", 2, 0 },
		  { "runtime.systemstack", 2, 8 },
		  { "runtime.asyncPreempt", 0, 376 },
		  { "runtime.gogo", 2, 0 },
		  { "main.leaf", 0, 0 } };

#define COUNT G_N_ELEMENTS(functions)

static uint32_t row_offset(const struct go_table *table, uint64_t index)
{
	uint32_t offset;

	memcpy(&offset, table->bytes + table->functions_at + index * 2 * sizeof(offset),
	       sizeof(offset));
	return offset;
}

static bool is_in_a_row(const struct go_table *table, uint64_t start, uint64_t offset)
{
	for (uint64_t i = 0; i < table->function_count; i++)
		if (row_offset(table, i) == start && start <= offset &&
		    offset < row_offset(table, i + 1))
			return true;
	return false;
}

static bool check_offset(const struct go_table *table, uint64_t offset)
{
	struct location locations[REGISTER_COUNT];
	struct rule rule = { .locations = locations };
	struct go_function function;
	bool has_rule = go_runtime.table_reader->rule_at(table, table->text_start + offset, &rule);

	if (!go_table_find(table, table->text_start + offset, &function)) {
		g_assert_false(has_rule);
		return false;
	}
	const uint8_t *name = (const uint8_t *)function.name;

	g_assert_true(is_in_a_row(table, function.start - table->text_start, offset));
	g_assert_true(name >= table->bytes && *name &&
		      name + strlen(function.name) < table->bytes + table->size_bytes);
	g_assert_cmpint(has_rule, ==, function.frame_bytes >= 0);
	g_assert_cmpint(rule.cfa.offset, >=, 0);
	return true;
}

static bool run(struct fuzz_input *input)
{
	struct go_table table;
	bool found = false;

	if (!go_table_parse(&table, input->data, input->bytes))
		return false;
	for (uint64_t i = 0; i <= MIN(table.function_count, MAX_ROWS_PROBED); i++)
		for (int64_t shift = -1; shift <= PROLOGUE_BYTES; shift++)
			found |= check_offset(&table, row_offset(&table, i) + shift);
	return found;
}

static void put_varint(GByteArray *bytes, uint32_t value)
{
	for (; value > 0x7f; value >>= 7)
		put_number(bytes, value | 0x80, 1);
	put_number(bytes, value, 1);
}

/* The value goes from -1 to 0 for the prologue, and then to the frame's size. */
static void put_program(GByteArray *bytes, int frame_bytes)
{
	put_varint(bytes, 2);
	put_varint(bytes, frame_bytes ? PROLOGUE_BYTES : FUNCTION_BYTES);
	if (frame_bytes) {
		put_varint(bytes, 2 * frame_bytes);
		put_varint(bytes, FUNCTION_BYTES - PROLOGUE_BYTES);
	}
	put_varint(bytes, 0);
}

static void put_table(GByteArray *table, uint32_t magic, size_t flags_at)
{
	uint32_t entries[COUNT][ENTRY_BYTES / sizeof(uint32_t)] = { 0 };
	uint64_t header[] = {
		magic | UINT64_C(0x0801) << 48, COUNT, 0, TEXT_START, HEADER_BYTES, 0, 0, 0, 0
	};

	g_byte_array_set_size(table, HEADER_BYTES);
	for (size_t i = 0; i < COUNT; i++) {
		entries[i][0] = i * FUNCTION_BYTES;
		entries[i][1] = table->len - HEADER_BYTES;
		((uint8_t *)entries[i])[flags_at] = functions[i].flags;
		g_byte_array_append(table, (const uint8_t *)functions[i].name,
				    strlen(functions[i].name) + 1);
	}
	uint64_t programs_at = header[7] = table->len - 1; /* since 0 stands for no program */

	for (size_t i = 0; i < COUNT; i++) {
		entries[i][4] = table->len - programs_at;
		put_program(table, functions[i].frame_bytes);
	}
	header[8] = table->len;
	for (size_t i = 0; i <= COUNT; i++) {
		put_number(table, i * FUNCTION_BYTES, sizeof(uint32_t));
		put_number(table, (COUNT + 1) * sizeof(uint64_t) + i * ENTRY_BYTES,
			   sizeof(uint32_t));
	}
	g_byte_array_append(table, (const uint8_t *)entries, sizeof(entries));
	memcpy(table->data, header, sizeof(header));
}

static void check_seed(const GByteArray *seed)
{
	struct go_table table;
	struct go_function found;

	g_assert_true(go_table_parse(&table, seed->data, seed->len));
	for (size_t i = 0; i < COUNT; i++) {
		g_assert_true(
			go_table_find(&table, TEXT_START + (i + 1) * FUNCTION_BYTES - 1, &found));
		g_assert_cmpstr(found.name, ==, functions[i].name);
		g_assert_cmpint(found.frame_bytes, ==, functions[i].frame_bytes);
		g_assert_cmpint(found.is_outermost | found.switches_stacks << 1, ==,
				functions[i].flags);
	}
}

static void set_up(GPtrArray *seeds)
{
	put_table(add_seed(seeds), 0xfffffff0, 37); /* Go 1.18 */
	put_table(add_seed(seeds), 0xfffffff1, 41); /* Go 1.20 */
	for (guint i = 0; i < seeds->len; i++)
		check_seed(seeds->pdata[i]);
}

const struct fuzz_target fuzz_target = { "a Go function that is found holds the address", 20000,
					 set_up, run };
