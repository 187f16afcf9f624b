/* The code that V8's optimising compilers make, and the functions that they have inlined in it. */
#pragma once

#include "runtimes/v8/heap.h"

#define V8_MAX_INLINED 32

struct v8_code {
	uint64_t stream; /* the object that holds the instructions; 0 if none was found */
	uint64_t owner;	 /* its Code object, which tells it from a later one there */
	uint64_t inlined[V8_MAX_INLINED]; /* their SharedFunctionInfos, innermost first; 0 for its
					     own */
	size_t inlined_count;
};

/* `address` lies within an instruction. */
void v8_code_at(const struct v8_heap *heap, uint64_t address, struct v8_code *code);

/* Whether the collector has neither moved nor freed it since. */
bool v8_code_is_there(const struct v8_heap *heap, const struct v8_code *code);
