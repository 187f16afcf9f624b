#include "runtimes/v8/code.h"

#include <string.h>

/* V8 optimises no function that would come out larger. */
#define MAX_CODE_BYTES (256 * KIB)
#define PAGE_BYTES 4096
#define MAX_CANDIDATES 64

/* An InstructionStream begins with its map and its Code object, which points back in these words.
 */
#define OWNER_AT 8
#define OWNER_WORDS 8
#define STREAM_ALIGNMENT 16

#define MAX_TABLE_BYTES MIB

/* In a position: 1 + the number of the inlining, or 0 in the function itself. */
#define INLINING_SHIFT 31
#define INLINING_MASK 0xffff

struct inlining {
	uint64_t position; /* of the call */
	int32_t literal;   /* negative where the function calls itself */
	int32_t unused;
};

static bool may_be_object(uint64_t word)
{
	return word % WORD_BYTES == 1 && word > UINT16_MAX && word >> 48 == 0;
}

/* Where its instructions start, which the Code object has after its stream; or 0. */
static uint64_t start_of(const struct v8_heap *heap, uint64_t stream, uint64_t owner)
{
	uint64_t words[OWNER_WORDS];

	memory_read(heap->memory, v8_address(owner), words, sizeof(words));
	for (int i = 0; i < OWNER_WORDS - 1; i++)
		if (words[i] == stream + 1 && v8_is(heap, owner, V8_CODE_TYPE))
			return words[i + 1];
	return 0;
}

/* No table leads from an address to its code, so we look back for the nearest header. */
static uint64_t find_stream(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	uint64_t words[PAGE_BYTES / WORD_BYTES];
	int candidates = 0;

	for (uint64_t page = address - address % PAGE_BYTES;
	     address - page < MAX_CODE_BYTES &&
	     memory_read(heap->memory, page, words, sizeof(words));
	     page -= PAGE_BYTES)
		for (uint64_t at = MIN(address - page, PAGE_BYTES) / STREAM_ALIGNMENT; at--;) {
			const uint64_t *header = words + at * STREAM_ALIGNMENT / WORD_BYTES;

			if (!may_be_object(header[0]) || !may_be_object(header[1]))
				continue;
			uint64_t stream = page + at * STREAM_ALIGNMENT;
			uint64_t start = start_of(heap, stream, header[1]);

			if (start)
				*code = (struct v8_code){ .stream = stream, .owner = header[1] };
			if (start || ++candidates == MAX_CANDIDATES)
				return start;
		}
	return 0;
}

static uint64_t take_varint(const uint8_t **at, const uint8_t *end)
{
	uint64_t value = 0;

	for (int shift = 0; *at < end && shift < 64; shift += 7) {
		value |= (uint64_t)(**at & 0x7f) << shift;
		if (!(*(*at)++ & 0x80))
			break;
	}
	return value;
}

/* Some versions have a tagged number for a length, and some a plain one. */
static uint64_t length_of(const struct v8_heap *heap, uint64_t array)
{
	uint64_t word = v8_field(heap, array, WORD_BYTES);

	return (uint32_t)word ?: word >> 32;
}

/*
 * The table has pairs of changes, to the offset and to the position. Compiled code has no
 * statements, so the first is odd in older versions, and in later ones has two bits of flags.
 */
static uint64_t position_at(const struct v8_heap *heap, uint64_t table, uint64_t offset)
{
	size_t bytes = MIN(length_of(heap, table), MAX_TABLE_BYTES);
	g_autofree uint8_t *data =
		memory_copy(heap->memory, v8_address(table) + V8_ARRAY_DATA_AT, bytes);
	uint64_t position = 0, reached = 0;

	for (const uint8_t *at = data; at && at < data + bytes;) {
		reached += take_varint(&at, data + bytes) >> (*data & 1 ? 1 : 2);
		uint64_t change = take_varint(&at, data + bytes);

		if (reached > offset)
			break;
		position += change >> 1 ^ -(change & 1);
	}
	return position;
}

static void find_inlined(const struct v8_heap *heap, uint64_t offset, struct v8_code *code)
{
	const uint32_t *of = heap->layout.of;
	uint64_t data_at = of[V8_CODE_DEOPTIMIZATION] ?: of[V8_CODE_WRAPPER] - 2UL * WORD_BYTES;
	uint64_t data = v8_field(heap, code->owner, data_at);
	int64_t count = v8_number(v8_element(heap, data, of[V8_INLINED_COUNT]));

	if (count <= 0 || !of[V8_LITERALS] || length_of(heap, data) <= of[V8_INLINING_POSITIONS])
		return;
	uint64_t literals = v8_element(heap, data, of[V8_LITERALS]);
	uint64_t table = v8_element(heap, data, of[V8_INLINING_POSITIONS]);
	uint64_t position =
		position_at(heap, v8_field(heap, code->owner, data_at + WORD_BYTES), offset);
	struct inlining inlining;

	for (uint64_t number; (number = position >> INLINING_SHIFT & INLINING_MASK);
	     position = inlining.position) {
		if (code->inlined_count == V8_MAX_INLINED || !v8_is_pointer(table) ||
		    number * sizeof(inlining) > length_of(heap, table) ||
		    !memory_read(heap->memory,
				 v8_address(table) + V8_ARRAY_DATA_AT +
					 (number - 1) * sizeof(inlining),
				 &inlining, sizeof(inlining)) ||
		    inlining.literal >= count) {
			code->inlined_count = 0;
			return;
		}
		code->inlined[code->inlined_count++] =
			inlining.literal < 0 ? 0 : v8_element(heap, literals, inlining.literal);
	}
}

void v8_code_at(const struct v8_heap *heap, uint64_t address, struct v8_code *code)
{
	*code = (struct v8_code){ 0 };
	uint64_t start = find_stream(heap, address, code);

	if (start && address >= start)
		find_inlined(heap, address - start, code);
}

bool v8_code_is_there(const struct v8_heap *heap, const struct v8_code *code)
{
	return code->stream && memory_word(heap->memory, code->stream + OWNER_AT) == code->owner;
}
