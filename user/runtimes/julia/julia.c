#include "runtimes/julia/julia.h"

#include "base/text.h"

#define LIBRARY "libjulia-internal*"

static enum sample_class classify(G_GNUC_UNUSED void *state,
				  G_GNUC_UNUSED const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	/* A thread's first frames are the C library's. */
	for (size_t i = 0; i < MIN(count, 3); i++)
		if (g_str_has_prefix(frames[i]->name, "jl_") &&
		    name_matches(frames[i]->name, "jl_*gc*_threadfun"))
			return CLASS_GC_HELPER;
	return CLASS_UNKNOWN;
}

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_ENCLOSES,
	  .activity = ACTIVITY_GC,
	  .files = LIBRARY,
	  .names = "*jl_gc_collect jl_safepoint_wait_gc jl_set_gc_and_wait" },
	{ .role = ROLE_WAITS,
	  .activity = ACTIVITY_WAITING,
	  .files = LIBRARY,
	  .names = "*jl_task_get_next" },
	{ .role = ROLE_ENCLOSES, .activity = ACTIVITY_WAITING, .names = "julia_poptask_* poptask" },
	{ 0 },
};

const struct runtime julia_runtime = { .frame_rules = frame_rules, .classify = classify };
