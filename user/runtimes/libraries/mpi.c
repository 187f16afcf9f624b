/* MPI's calls are the same in every implementation, and all that they call is theirs. */
#include "runtimes/libraries/libraries.h"

static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_PASSES,
	  .names = "MPI_Wti* PMPI_Wti* MPI_File_* PMPI_File_* MPI_Init* PMPI_Init* MPI_Finalize* "
		   "PMPI_Finalize*" },
	/* These start a transfer or prepare one, and wait for nobody. */
	{ .role = ROLE_ENCLOSES,
	  .activity = ACTIVITY_COMMUNICATION,
	  .names = "MPI_Isend* PMPI_Isend* MPI_Irecv* PMPI_Irecv* MPI_Pack* PMPI_Pack* MPI_Unpack* "
		   "PMPI_Unpack* MPI_Put* PMPI_Put* MPI_Get PMPI_Get MPI_Start* PMPI_Start* "
		   "MPI_Type_* PMPI_Type_*" },
	{ .role = ROLE_EXCHANGES, .files = "libmpi*", .names = "MPI_* PMPI_*" },
	/* A program may name its own functions MPI_…, so outside the library we go by a list. */
	{ .role = ROLE_EXCHANGES,
	  .names = "PMPI_* MPI_Wait MPI_Waitall MPI_Waitany MPI_Waitsome MPI_Test MPI_Testall "
		   "MPI_Testany MPI_Testsome MPI_Probe MPI_Iprobe MPI_Recv MPI_Send MPI_Ssend "
		   "MPI_Sendrecv MPI_Barrier MPI_Bcast MPI_Reduce MPI_Allreduce MPI_Gather "
		   "MPI_Gatherv MPI_Allgather MPI_Allgatherv MPI_Scatter MPI_Scatterv MPI_Alltoall "
		   "MPI_Alltoallv MPI_Win_fence" },
	{ .role = ROLE_COPIES,
	  .names = "opal_convertor_*pack* opal_generic_simple_*pack* ompi_op_* MPIR_Typerep_*pack "
		   "MPIR_Localcopy MPIR_Reduce_local yaksa_* yaksuri_*" },
	{ .role = ROLE_COPIES, .files = "mca_op_*" },
	{ .role = ROLE_PASSES,
	  .files = "libmpi* libopen-pal* mca_* libucp.* libuct* libucs.* libfabric.* libpsm*" },
	{ 0 },
};

const struct runtime mpi_runtime = { .frame_rules = frame_rules };
