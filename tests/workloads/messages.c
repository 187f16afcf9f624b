/* Two MPI ranks first copy large messages, and then one waits for the other, which works. */
#include <mpi.h>
#include <sys/prctl.h>

#include "workload.h"

#define MESSAGE_BYTES (16 << 20)
#define MESSAGES 30

int main(int argc, char **argv)
{
	static char out[MESSAGE_BYTES], in[MESSAGE_BYTES];
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	prctl(PR_SET_NAME, "copies");
	for (int i = 0; i < MESSAGES; i++)
		MPI_Sendrecv(out, MESSAGE_BYTES, MPI_CHAR, !rank, 0, in, MESSAGE_BYTES, MPI_CHAR,
			     !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	prctl(PR_SET_NAME, rank ? "works" : "waits");
	if (rank) {
		burn_until(clock_ns(CLOCK_MONOTONIC) + 200 * NS_PER_MS);
		MPI_Send(out, 1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
	} else {
		MPI_Recv(in, 1, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	prctl(PR_SET_NAME, "messages");
	MPI_Finalize();
}
