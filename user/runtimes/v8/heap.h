/* V8's objects. Each may have moved since the sample, so nothing is read before its type is. */
#pragma once

#include "process/memory.h"
#include "runtimes/v8/layout.h"

struct v8_heap {
	struct memory *memory;
	struct v8_layout layout;
};

/* Of the elements of any array, after its map and its length. */
#define V8_ARRAY_DATA_AT 16

/* A word is a pointer if this bit is set, and a weak one if the next is too. Else it is a number.
 */
static inline bool v8_is_pointer(uint64_t word)
{
	return word & 1;
}

static inline uint64_t v8_address(uint64_t pointer)
{
	return pointer & ~UINT64_C(3);
}

/* Or -1. */
static inline int64_t v8_number(uint64_t word)
{
	return (uint32_t)word ? -1 : (int32_t)(word >> 32);
}

static inline uint64_t v8_field(const struct v8_heap *heap, uint64_t object, uint64_t offset)
{
	return v8_is_pointer(object) ? memory_word(heap->memory, v8_address(object) + offset) : 0;
}

static inline uint64_t v8_element(const struct v8_heap *heap, uint64_t array, uint64_t index)
{
	return v8_field(heap, array, V8_ARRAY_DATA_AT + index * WORD_BYTES);
}

bool v8_is(const struct v8_heap *heap, uint64_t object, enum v8_number type);

/* As UTF-8, cut to a bounded length. NULL if it is no string. The caller frees it. */
char *v8_string(const struct v8_heap *heap, uint64_t object);

/* Both are NULL if that is no SharedFunctionInfo, and `script` also for one of V8's own. */
void v8_function_names(const struct v8_heap *heap, uint64_t shared, char **name, char **script);
