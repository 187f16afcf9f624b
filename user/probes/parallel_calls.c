#include "probes/parallel_calls.h"

#include <string.h>

#include "probes/mpi_calls.h"

static const struct {
	const char *symbol;
	enum mark_kind kind;
	bool internal;
} calls[] = {
	{ "pthread_barrier_wait", .kind = MARK_PTHREAD_BARRIER },

	/* libgomp's interface, which libomp offers too. */
	{ "GOMP_parallel", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_reductions", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_sections", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_start", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_static", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_dynamic", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_guided", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_runtime", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_dynamic", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_guided", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_runtime", .kind = MARK_FORK_GNU },
	{ "GOMP_parallel_loop_maybe_nonmonotonic_runtime", .kind = MARK_FORK_GNU },
	{ "GOMP_barrier", .kind = MARK_OPENMP_BARRIER },
	{ "GOMP_barrier_cancel", .kind = MARK_OPENMP_BARRIER },
	{ "GOMP_loop_end", .kind = MARK_OPENMP_BARRIER },
	{ "GOMP_loop_end_cancel", .kind = MARK_OPENMP_BARRIER },
	{ "GOMP_sections_end", .kind = MARK_OPENMP_BARRIER },
	{ "GOMP_sections_end_cancel", .kind = MARK_OPENMP_BARRIER },

	{ "__kmpc_fork_call", .kind = MARK_FORK_LLVM },
	{ "__kmpc_barrier", .kind = MARK_OPENMP_BARRIER },
	{ "__kmpc_cancel_barrier", .kind = MARK_OPENMP_BARRIER },
	{ "__kmpc_copyprivate", .kind = MARK_OPENMP_BARRIER },
	{ "__kmpc_reduce", .kind = MARK_WAIT },
	{ "__kmpc_reduce_nowait", .kind = MARK_WAIT },
	{ "__kmpc_end_reduce", .kind = MARK_WAIT },

	/* PyTorch's DistributedDataParallel waits here for the sum of all ranks' gradients. */
	{ "_ZN4c10d7Reducer17finalize_backwardEv", MARK_NAMED_BARRIER, .internal = true },
};

bool find_runtime_call(const char *symbol, struct runtime_call *call)
{
	if (find_mpi_call(symbol, call)) {
		call->id += G_N_ELEMENTS(calls);
		return true;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		const char *name = calls[i].symbol;

		if (name[0] != symbol[0] || name[1] != symbol[1] ||
		    !g_str_has_prefix(symbol, name) || !strchr("@", symbol[strlen(name)]))
			continue;
		*call = (struct runtime_call){ .id = (int)i + 1,
					       .name = name,
					       .kind = calls[i].kind,
					       .internal = calls[i].internal };
		return true;
	}
	return false;
}
