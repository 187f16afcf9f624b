/*
 * A page fault can hang for ever, on NFS or FUSE, while it holds the lock of its process's memory.
 * Whoever then needs that lock hangs too, and no signal but a fatal one ends the wait.
 */
#pragma once

#include "base/base.h"

/* A wait this long is a stall. Forking a huge process holds the lock for less. */
#define STALL_NS (2 * NS_PER_S)

/*
 * Reads a file of /proc/TID that needs the lock, such as maps or environ; NULL if it cannot. After
 * STALL_NS it gives up with a warning, and from then on at once, until the process goes on.
 * `bytes` may be NULL.
 */
char *read_unless_stalled(uint32_t tid, const char *name, size_t *bytes, bool *stalled);

/* Ask before any other call that needs the lock. It waits as long as a read does. */
bool memory_is_stalled(uint32_t tid);
