/* One named frame of a stack, as it passes from the unwinder to the recording and the outputs. */
#pragma once

#include "base/base.h"

/* The numbers are part of the recording's format. */
enum frame_kind {
	FRAME_NATIVE = 0,
	FRAME_KERNEL = 1,
	FRAME_INLINED = 2,
	FRAME_JIT = 3,
	FRAME_PYTHON = 4,
	FRAME_UNNAMED = 5, /* native code with no symbol: `file+0xSTART` */
	FRAME_THREAD = 6,  /* the root of every stack: its thread's name at the time */
	FRAME_NOTE = 7,	   /* `[truncated]`, and the roots that `--by` adds */
	FRAME_KIND_COUNT,
};

struct frame {
	enum frame_kind kind;
	int line;	    /* or 0 */
	const char *name;   /* demangled, with no `_[k]` or the like */
	const char *module; /* path of the mapped file, or NULL */
	const char *source; /* path of the source file, or NULL */

	bool may_get_name; /* later, so the recording keeps it apart from others like it */

	/* Zero at first. The recording keeps its id for the frame here, to save a lookup. */
	uint32_t memo_owner;
	uint32_t memo_id;

	/* NULL at first. The runtimes keep here what the frame says of a sample's activity. */
	const struct frame_rule *memo_rule;
};

/* A script's function goes by its file too, since that has many of one name. */
static inline bool frame_shows_source(const struct frame *frame)
{
	return frame->line || (frame->source && *frame->source && frame->kind != FRAME_UNNAMED);
}
