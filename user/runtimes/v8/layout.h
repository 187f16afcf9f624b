/* Where one build of V8 keeps what we read. */
#pragma once

#include "runtimes/runtime.h"

enum v8_number {
	/* Offsets within objects. */
	V8_MAP_TYPE,
	V8_FUNCTION_SHARED,
	V8_SHARED_NAME,
	V8_SHARED_SCRIPT,
	V8_SCRIPT_NAME,
	V8_STRING_LENGTH,
	V8_STRING_TEXT, /* or whatever else a string has first */

	/* Types of objects. */
	V8_FIRST_NON_STRING,
	V8_SHARED_TYPE,
	V8_SCOPE_TYPE,
	V8_SCRIPT_TYPE,
	V8_CODE_TYPE,

	/* Indexes within arrays. */
	V8_SCOPE_LOCAL_COUNT,
	V8_SCOPE_LOCALS,
	V8_TAGGED_BYTES,

	/* Without these, inlined functions are not shown. */
	V8_FIRST_OPTIONAL,
	V8_CODE_DEOPTIMIZATION = V8_FIRST_OPTIONAL,
	V8_CODE_WRAPPER, /* where there is none of the last, it comes two words before this */
	V8_INLINED_COUNT,
	V8_LITERALS,
	V8_INLINING_POSITIONS,
	V8_NUMBER_COUNT,
};

struct v8_layout {
	uint32_t of[V8_NUMBER_COUNT]; /* 0 for one that the file does not give */
};

/* False unless the file has a V8 that we can read. */
bool v8_layout_read(const struct runtime_file *file, struct v8_layout *layout);
