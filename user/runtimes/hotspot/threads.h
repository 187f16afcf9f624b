/* The names of Java's threads, of which the kernel has only 15 bytes, and none for the main one. */
#pragma once

#include "runtimes/hotspot/structs.h"

struct java_threads;

struct java_threads *java_threads_create(const struct vm_structs *vm);
void java_threads_destroy(struct java_threads *threads);

/* `tid` is as the JVM sees it. NULL unless the name is plain ASCII, and fits `kernel_name`. */
const char *java_thread_name(struct java_threads *threads, uint32_t tid, const char *kernel_name);
