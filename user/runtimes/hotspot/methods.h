/* The names of Java methods, as `package.Class.method`. */
#pragma once

#include "runtimes/frame_pool.h"
#include "runtimes/hotspot/structs.h"

struct methods;

/* Both must outlive the result. */
struct methods *methods_create(const struct vm_structs *vm, struct frame_pool *pool);
void methods_destroy(struct methods *methods);

/* The pool's frame, or NULL if there is no method at that address. */
struct frame *methods_frame(struct methods *methods, uint64_t address, bool inlined);
