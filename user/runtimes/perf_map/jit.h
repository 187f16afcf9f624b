/* Names for generated code, from the perf map that its process writes as it runs. */
#pragma once

#include "base/frame.h"
#include "process/processes.h"

/* Or NULL. The frame holds until a call with a later time, and no longer than the image. */
struct frame *jit_frame(struct image *image, uint64_t address, int64_t time_ns);
