/* Names the frames of one process's JavaScript. */
#pragma once

#include "runtimes/v8/heap.h"

struct script_walk;

struct script_walk *script_walk_create(const struct v8_heap *heap);
void script_walk_destroy(struct script_walk *walk);

/*
 * Appends the frames at the cursor, whose caller is then that of its frame pointer. `builtin` is
 * the function of V8's own that runs there, or NULL in generated code. False if there are none.
 */
bool script_walk_frames(struct script_walk *walk, const struct cursor *cursor,
			struct frame *builtin, GPtrArray *frames);
