/*
 * MPI_Test, MPI_Iprobe and their like are left out: one loop around them would spend the probes'
 * whole budget, so samples find that waiting.
 */
#include "probes/mpi_calls.h"

#include <string.h>

#define PREFIX_BYTES (sizeof("MPI_") - 1)

#define COLLECTIVE(call)                                                                           \
	{                                                                                          \
		.name = "MPI_" #call, .kind = MARK_MPI_COLLECTIVE                                  \
	}
#define EXCHANGE(call)                                                                             \
	{                                                                                          \
		.name = "MPI_" #call, .kind = MARK_MPI_EXCHANGE                                    \
	}
#define WAIT(call)                                                                                 \
	{                                                                                          \
		.name = "MPI_" #call, .kind = MARK_MPI_WAIT                                        \
	}

/* clang-format off */
static const struct {
	const char *name;
	enum mark_kind kind;
} calls[] = {
	/* No rank leaves one of these before all of its communicator have entered it. */
	COLLECTIVE(Barrier), COLLECTIVE(Allreduce), COLLECTIVE(Allgather), COLLECTIVE(Allgatherv),
	COLLECTIVE(Alltoall), COLLECTIVE(Alltoallv), COLLECTIVE(Alltoallw),
	COLLECTIVE(Reduce_scatter), COLLECTIVE(Reduce_scatter_block),

	/* Point-to-point, and the end of whatever was begun without blocking. */
	EXCHANGE(Send), EXCHANGE(Ssend), EXCHANGE(Rsend), EXCHANGE(Recv), EXCHANGE(Mrecv),
	EXCHANGE(Probe), EXCHANGE(Mprobe), EXCHANGE(Sendrecv), EXCHANGE(Sendrecv_replace),
	EXCHANGE(Wait), EXCHANGE(Waitall), EXCHANGE(Waitany), EXCHANGE(Waitsome),
	EXCHANGE(Buffer_detach), EXCHANGE(Buffer_flush), EXCHANGE(Comm_flush_buffer),
	EXCHANGE(Session_flush_buffer),

	/* Neighbourhoods, and one-sided. */
	EXCHANGE(Neighbor_allgather), EXCHANGE(Neighbor_allgatherv), EXCHANGE(Neighbor_alltoall),
	EXCHANGE(Neighbor_alltoallv), EXCHANGE(Neighbor_alltoallw), EXCHANGE(Win_fence),
	EXCHANGE(Win_start), EXCHANGE(Win_complete), EXCHANGE(Win_wait), EXCHANGE(Win_lock),
	EXCHANGE(Win_lock_all), EXCHANGE(Win_unlock), EXCHANGE(Win_unlock_all),
	EXCHANGE(Win_flush), EXCHANGE(Win_flush_all), EXCHANGE(Win_flush_local),
	EXCHANGE(Win_flush_local_all),

	/* Collectives that some ranks may leave early. */
	WAIT(Bcast), WAIT(Reduce), WAIT(Gather), WAIT(Gatherv), WAIT(Scatter), WAIT(Scatterv),
	WAIT(Scan), WAIT(Exscan), WAIT(Comm_dup), WAIT(Comm_split), WAIT(Comm_create),
	WAIT(Win_create), WAIT(Win_allocate), WAIT(Win_free),

	/* Those of MPI-IO. */
	WAIT(File_open), WAIT(File_close), WAIT(File_sync), WAIT(File_set_view),
	WAIT(File_set_size), WAIT(File_preallocate), WAIT(File_seek_shared), WAIT(File_read_all),
	WAIT(File_read_all_begin), WAIT(File_read_all_end), WAIT(File_read_at_all),
	WAIT(File_read_at_all_begin), WAIT(File_read_at_all_end), WAIT(File_read_ordered),
	WAIT(File_read_ordered_begin), WAIT(File_read_ordered_end), WAIT(File_write_all),
	WAIT(File_write_all_begin), WAIT(File_write_all_end), WAIT(File_write_at_all),
	WAIT(File_write_at_all_begin), WAIT(File_write_at_all_end), WAIT(File_write_ordered),
	WAIT(File_write_ordered_begin), WAIT(File_write_ordered_end),
};
/* clang-format on */

/*
 * What may follow a call's name. Endings with one number are names of one function. Fortran's are
 * probed too, since the C functions behind them all return to the binding.
 */
static const struct {
	const char *text;
	int number;
	bool fortran;
} endings[] = {
	{ .text = "", .number = 0 },
	{ .text = "_c", .number = 1 },
	{ .text = "_", .number = 2, .fortran = true },
	{ .text = "__", .number = 2, .fortran = true },
	{ .text = "_f08_", .number = 3, .fortran = true },
	{ .text = "_f08ts_", .number = 4, .fortran = true },
	{ .text = "_f08_large_", .number = 5, .fortran = true },
	{ .text = "_f08ts_large_", .number = 6, .fortran = true },
};

/* Or -1. */
static int ending_of(const char *rest, bool fortran)
{
	size_t length = strcspn(rest, "@");

	for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
		if (endings[i].fortran == fortran && strlen(endings[i].text) == length &&
		    strncmp(rest, endings[i].text, length) == 0)
			return endings[i].number;
	return -1;
}

bool find_mpi_call(const char *symbol, struct runtime_call *call)
{
	/* Each has a second name, which bindings and tools call. */
	symbol += *symbol == 'P' || *symbol == 'p';
	bool fortran = strncmp(symbol, "mpi_", PREFIX_BYTES) == 0;

	if (!fortran && strncmp(symbol, "MPI_", PREFIX_BYTES) != 0)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
		size_t length = strlen(calls[i].name);
		int ending =
			(fortran ? g_ascii_strncasecmp : strncmp)(symbol, calls[i].name, length)
				? -1
				: ending_of(symbol + length, fortran);

		if (ending < 0)
			continue;
		*call = (struct runtime_call){ .id = 1 + (int)(i * G_N_ELEMENTS(endings)) + ending,
					       .name = calls[i].name,
					       .kind = calls[i].kind,
					       .fortran = fortran };
		return true;
	}
	return false;
}
