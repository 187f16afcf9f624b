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

#define LIBRARIES "libgomp* libomp.* libomp-* libomp5* libiomp*"

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .names =
		  "GOMP_critical_* GOMP_atomic_* omp_set_lock* omp_set_nest_lock* omp_unset_*lock* "
		  "gomp_mutex_*lock_slow __kmpc_critical* __kmpc_end_critical __kmpc_set_*lock "
		  "__kmpc_unset_*lock __kmpc_atomic_* __kmp_acquire_*_lock*" },
	/* For a static program. A barrier runs tasks while it waits. */
	{ .role = ROLE_IDLES,
	  .names = "GOMP_barrier* GOMP_taskwait* GOMP_taskgroup_end GOMP_ordered_start "
		   "GOMP_doacross_*wait gomp_*barrier_wait* __kmpc_barrier* __kmpc_omp_taskwait* "
		   "__kmpc_ordered __kmp_*_barrier* __kmp_barrier __kmp_wait_*" },
	/* Handing out work is a cost of the work, and no wait. */
	{ .role = ROLE_SERVES,
	  .names = "GOMP_loop_*_next GOMP_loop_*_start GOMP_task GOMP_taskloop* omp_get_* "
		   "__kmpc_dispatch_* __kmpc_for_static_* __kmpc_omp_task __kmpc_omp_task_alloc "
		   "__kmpc_taskloop* __kmpc_global_thread_num" },
	{ .role = ROLE_IDLES, .files = LIBRARIES },
	{ 0 },
};

const struct runtime openmp_runtime = { .frame_rules = frame_rules, .classify = classify };
