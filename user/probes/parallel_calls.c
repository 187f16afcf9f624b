#include "probes/parallel_calls.h"

#include "base/stall.h"
#include "process/procfs.h"

#include <string.h>

#define MAX_WRAPPERS 16

const struct runtime_call runtime_calls[] = {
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

	/* No rank leaves one of these before all have entered it. */
	{ "MPI_Barrier", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Allreduce", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Allgather", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Allgatherv", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Alltoall", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Alltoallv", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Reduce_scatter", .kind = MARK_MPI_COLLECTIVE },
	{ "MPI_Reduce_scatter_block", .kind = MARK_MPI_COLLECTIVE },

	/* PyTorch's DistributedDataParallel waits here for the sum of all ranks' gradients. */
	{ "_ZN4c10d7Reducer17finalize_backwardEv", MARK_NAMED_BARRIER, .internal = true },

	/* A rank that waits in these for a slow one would else seem just as slow. */
	{ "MPI_Bcast", .kind = MARK_WAIT },
	{ "MPI_Reduce", .kind = MARK_WAIT },
	{ "MPI_Gather", .kind = MARK_WAIT },
	{ "MPI_Gatherv", .kind = MARK_WAIT },
	{ "MPI_Scatter", .kind = MARK_WAIT },
	{ "MPI_Scatterv", .kind = MARK_WAIT },
	{ "MPI_Scan", .kind = MARK_WAIT },
	{ "MPI_Send", .kind = MARK_WAIT },
	{ "MPI_Ssend", .kind = MARK_WAIT },
	{ "MPI_Recv", .kind = MARK_WAIT },
	{ "MPI_Sendrecv", .kind = MARK_WAIT },
	{ "MPI_Probe", .kind = MARK_WAIT },
	{ "MPI_Wait", .kind = MARK_WAIT },
	{ "MPI_Waitall", .kind = MARK_WAIT },
	{ "MPI_Waitany", .kind = MARK_WAIT },
	{ "MPI_Waitsome", .kind = MARK_WAIT },
};

G_STATIC_ASSERT(G_N_ELEMENTS(runtime_calls) <= 64);

int runtime_call_index(const char *symbol)
{
	/* Each MPI function has a second name, which Fortran's bindings and tools call. */
	symbol += strncmp(symbol, "PMPI_", strlen("PMPI_")) == 0;
	for (size_t i = 0; i < G_N_ELEMENTS(runtime_calls); i++) {
		const char *name = runtime_calls[i].symbol;

		if (name[0] != symbol[0] || name[1] != symbol[1] || !g_str_has_prefix(symbol, name))
			continue;
		if (symbol[strlen(name)] == '\0' || symbol[strlen(name)] == '@')
			return (int)i;
	}
	return -1;
}

static bool is_rank(uint32_t pid)
{
	size_t length = 0;
	bool stalled;
	g_autofree char *text = read_unless_stalled(pid, "environ", &length, &stalled);

	for (const char *at = text; at && at < text + length; at += strlen(at) + 1)
		if (g_str_has_prefix(at, "PMIX_RANK=") || g_str_has_prefix(at, "PMI_RANK="))
			return true;
	return false;
}

/* The launcher: the nearest ancestor that was not itself started as a rank, or as its wrapper. */
uint32_t mpi_job_of(uint32_t pid)
{
	for (int i = 0; i < MAX_WRAPPERS && is_rank(pid); i++)
		pid = procfs_parent(pid);
	return MAX(pid, 1);
}
