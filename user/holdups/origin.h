/* Whose code a frame is. The reader of a finding can change the program's own most easily. */
#pragma once

#include "model/calltree.h"

enum origin {
	ORIGIN_NONE,   /* a thread's name */
	ORIGIN_SYSTEM, /* the C library, and how a runtime starts its threads */
	ORIGIN_UNNAMED,
	ORIGIN_LIBRARY, /* installed with the system, or a language's standard one */
	ORIGIN_PROGRAM,
	ORIGIN_SCRIPT, /* the program's, as opposed to its interpreter's */
	ORIGIN_COUNT,
};

enum origin origin_of(const struct frame *frame);

bool stack_is_whole(const struct calltree *tree, uint32_t node);

/* Whether the stack is under the program's main(). That is the main thread's, except in Go. */
bool runs_main_program(const struct calltree *tree, uint32_t node, bool of_main_thread);
