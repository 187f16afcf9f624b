/* The frames that a runtime has named, each once. */
#pragma once

#include "base/frame.h"

struct frame_pool;

struct frame_pool *frame_pool_create(void);
void frame_pool_destroy(struct frame_pool *pool);

/* A lasting copy of the frame, with its own texts. */
struct frame *frame_pool_get(struct frame_pool *pool, const struct frame *frame);

/* Its owner should then begin anew, since a program can make up names without end. */
bool frame_pool_is_full(const struct frame_pool *pool);
