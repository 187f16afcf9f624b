/* Names a JVM's frames, and finds their callers. */
#pragma once

#include "runtimes/hotspot/structs.h"
#include "unwind/cursor.h"

struct java_walk;

/* NULL until the JVM has a code cache. Its own stubs count as code of `library`. */
struct java_walk *java_walk_create(const struct vm_structs *vm, const char *library);
void java_walk_destroy(struct java_walk *walk);

/* Then it should make way for a new one, between two samples. */
bool java_walk_is_full(const struct java_walk *walk);

/* As the hook `add_frames` of struct runtime. The rule holds until the next call. */
const struct rule *java_walk_frames(struct java_walk *walk, const struct cursor *cursor,
				    GPtrArray *frames);
