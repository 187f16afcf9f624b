#include "probes/runtimes.h"

#include <string.h>

#define MAX_WRAPPERS 16

const struct runtime_call runtime_calls[] = {
	{ "pthread_barrier_wait", MARK_PTHREAD_BARRIER },

	/* libgomp's interface, which libomp offers too. */
	{ "GOMP_parallel", MARK_FORK_GNU },
	{ "GOMP_parallel_reductions", MARK_FORK_GNU },
	{ "GOMP_parallel_sections", MARK_FORK_GNU },
	{ "GOMP_parallel_start", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_static", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_dynamic", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_guided", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_runtime", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_dynamic", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_guided", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_nonmonotonic_runtime", MARK_FORK_GNU },
	{ "GOMP_parallel_loop_maybe_nonmonotonic_runtime", MARK_FORK_GNU },
	{ "GOMP_barrier", MARK_OPENMP_BARRIER },
	{ "GOMP_barrier_cancel", MARK_OPENMP_BARRIER },
	{ "GOMP_loop_end", MARK_OPENMP_BARRIER },
	{ "GOMP_loop_end_cancel", MARK_OPENMP_BARRIER },
	{ "GOMP_sections_end", MARK_OPENMP_BARRIER },
	{ "GOMP_sections_end_cancel", MARK_OPENMP_BARRIER },

	{ "__kmpc_fork_call", MARK_FORK_LLVM },
	{ "__kmpc_barrier", MARK_OPENMP_BARRIER },
	{ "__kmpc_cancel_barrier", MARK_OPENMP_BARRIER },
	{ "__kmpc_copyprivate", MARK_OPENMP_BARRIER },
	{ "__kmpc_reduce", MARK_WAIT },
	{ "__kmpc_reduce_nowait", MARK_WAIT },
	{ "__kmpc_end_reduce", MARK_WAIT },

	/* No rank leaves one of these before all have entered it. */
	{ "MPI_Barrier", MARK_MPI_COLLECTIVE },
	{ "MPI_Allreduce", MARK_MPI_COLLECTIVE },
	{ "MPI_Allgather", MARK_MPI_COLLECTIVE },
	{ "MPI_Allgatherv", MARK_MPI_COLLECTIVE },
	{ "MPI_Alltoall", MARK_MPI_COLLECTIVE },
	{ "MPI_Alltoallv", MARK_MPI_COLLECTIVE },
	{ "MPI_Reduce_scatter", MARK_MPI_COLLECTIVE },
	{ "MPI_Reduce_scatter_block", MARK_MPI_COLLECTIVE },

	/* A rank that waits in these for a slow one would else seem just as slow. */
	{ "MPI_Bcast", MARK_WAIT },
	{ "MPI_Reduce", MARK_WAIT },
	{ "MPI_Gather", MARK_WAIT },
	{ "MPI_Gatherv", MARK_WAIT },
	{ "MPI_Scatter", MARK_WAIT },
	{ "MPI_Scatterv", MARK_WAIT },
	{ "MPI_Scan", MARK_WAIT },
	{ "MPI_Send", MARK_WAIT },
	{ "MPI_Ssend", MARK_WAIT },
	{ "MPI_Recv", MARK_WAIT },
	{ "MPI_Sendrecv", MARK_WAIT },
	{ "MPI_Probe", MARK_WAIT },
	{ "MPI_Wait", MARK_WAIT },
	{ "MPI_Waitall", MARK_WAIT },
	{ "MPI_Waitany", MARK_WAIT },
	{ "MPI_Waitsome", MARK_WAIT },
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
	g_autofree char *path = g_strdup_printf("/proc/%u/environ", pid);
	g_autofree char *text = NULL;
	gsize length = 0;

	g_file_get_contents(path, &text, &length, NULL);
	for (const char *at = text; at && at < text + length; at += strlen(at) + 1)
		if (g_str_has_prefix(at, "PMIX_RANK=") || g_str_has_prefix(at, "PMI_RANK="))
			return true;
	return false;
}

static uint32_t parent_of(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *text = NULL;
	const char *line =
		g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, "\nPPid:") : NULL;

	return line ? strtoul(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/* The launcher: the nearest ancestor that was not itself started as a rank, or as its wrapper. */
uint32_t mpi_job_of(uint32_t pid)
{
	for (int i = 0; i < MAX_WRAPPERS && is_rank(pid); i++)
		pid = parent_of(pid);
	return MAX(pid, 1);
}
