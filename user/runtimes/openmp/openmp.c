#include "runtimes/openmp/openmp.h"

#include <string.h>

/* Whether an OpenMP library is running, or has called only the system. */
static bool is_in_library(struct frame *const *frames, size_t count)
{
	while (count--) {
		const char *name =
			frames[count]->module ? strrchr(frames[count]->module, '/') : NULL;

		if (name && !g_str_has_prefix(name, "/libc.") && !g_str_has_prefix(name, "/libc-"))
			return g_str_has_prefix(name, "/libgomp") ||
			       g_str_has_prefix(name, "/libomp.") ||
			       g_str_has_prefix(name, "/libiomp");
	}
	return false;
}

static enum sample_class classify(G_GNUC_UNUSED void *state, const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	bool waits = sample->flags & SAMPLE_BETWEEN_REGIONS && is_in_library(frames, count);

	return waits ? CLASS_WAITING : CLASS_UNKNOWN;
}

const struct runtime openmp_runtime = { .classify = classify };
