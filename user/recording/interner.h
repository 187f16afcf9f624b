/* Gives each distinct frame and stack one row of a recording. Only this folder uses it. */
#pragma once

#include "base/frame.h"
#include "recording/database.h"

struct interner;

struct interner *interner_create(struct database *database);
void interner_destroy(struct interner *interner);

/* `frames` is root first. */
uint32_t interner_stack(struct interner *interner, const char *thread_name,
			struct frame *const *frames, size_t count, bool whole);

/* Gives a stack of another recording an id in this one. */
uint32_t interner_copy_stack(struct interner *interner, struct database *from, uint32_t stack);

/* For when rows have been deleted. */
void interner_forget(struct interner *interner);

/* Nothing happens unless the frame has `may_get_name`, and we still know its row. */
void interner_rename(struct interner *interner, const struct frame *frame, const struct frame *as);
