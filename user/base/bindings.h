/* The code that stands between a user's call and the messages that it exchanges. */
#pragma once

#include <string.h>

#include "base/frame.h"

static inline bool path_has(const char *path, const char *part)
{
	return path && strstr(path, part);
}

/* An MPI library, a binding of one for another language, or a copy that was linked in. */
static inline bool frame_is_of_mpi(const struct frame *frame)
{
	return path_has(frame->module, "/libmpi") || path_has(frame->module, "/libboost_mpi") ||
	       path_has(frame->module, "/mpi4py/") || path_has(frame->source, "/mpi4py/") ||
	       g_str_has_prefix(frame->name, "PMPI_");
}

static inline bool frame_is_of_pytorch(const struct frame *frame)
{
	return path_has(frame->module, "/libtorch") || path_has(frame->module, "/torch/") ||
	       (frame->kind == FRAME_PYTHON && path_has(frame->source, "/torch/"));
}
