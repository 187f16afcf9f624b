/*
 * ranks WAY STEPS [FAULT]: an MPI job whose ranks wait for one another in that way in each step.
 * The last rank has the fault: `refine` (the default), which doubles its work; `checkpoint`, in
 * every 25th step; or `none`. With more than two ranks, or with OpenMP, sleeps stand for work.
 */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "workload.h"

#define WORK_NS (4 * NS_PER_MS)
#define CHECKPOINT_EVERY 25
#define CHECKPOINT_STEPS 10
#define SUBSTEPS 3

static int rank, size, left, right;
static bool sleeps;
static const char *fault = "refine";
static double edge, ghosts[2];
static MPI_Comm ring, row, column;
static MPI_Win window;
static MPI_File file;

NO_FRAME void work(long ns)
{
	long until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ns;

	if (sleeps)
		sleep_ns(ns);
	while (!sleeps && clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
		burn(50000);
	__asm__ volatile(""); /* so that the caller keeps its frame */
}

FRAME void relax(void)
{
	work(WORK_NS);
}

FRAME void refine(void)
{
	work(WORK_NS);
}

FRAME void checkpoint(void)
{
	work(CHECKPOINT_STEPS * WORK_NS);
}

static bool has_fault(const char *name)
{
	return rank == size - 1 && strcmp(fault, name) == 0;
}

/* `thread` is a fault of the last rank's second thread alone. */
FRAME void compute(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
	{
		relax();
		if (has_fault("refine"))
			refine();
#ifdef _OPENMP
		if (has_fault("thread") && omp_get_thread_num())
			refine();
#endif
	}
}

static void begin_halo(MPI_Request *requests)
{
	MPI_Irecv(&ghosts[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Irecv(&ghosts[1], 1, MPI_DOUBLE, right, 1, MPI_COMM_WORLD, &requests[1]);
	MPI_Isend(&edge, 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[2]);
	MPI_Isend(&edge, 1, MPI_DOUBLE, left, 1, MPI_COMM_WORLD, &requests[3]);
}

FRAME void by_waitall(void)
{
	MPI_Request requests[4];
	MPI_Status statuses[4];

	begin_halo(requests);
	MPI_Waitall(4, requests, statuses);
}

FRAME void by_test(void)
{
	MPI_Request requests[4];
	MPI_Status statuses[4];

	begin_halo(requests);
	for (int done = 0; !done;)
		MPI_Testall(4, requests, &done, statuses);
} /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a test completes a request too */

/* One call, made once for each neighbour. */
FRAME void by_replace(void)
{
	for (volatile int side = 0; side < 2; side++)
		MPI_Sendrecv_replace(&edge, 1, MPI_DOUBLE, side ? left : right, 0,
				     side ? right : left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

FRAME void by_neighbours(void)
{
	MPI_Neighbor_allgather(&edge, 1, MPI_DOUBLE, ghosts, 1, MPI_DOUBLE, ring);
}

FRAME void by_fence(void)
{
	MPI_Put(&edge, 1, MPI_DOUBLE, right, 0, 1, MPI_DOUBLE, window);
	MPI_Win_fence(0, window);
}

FRAME void by_iallreduce(void)
{
	MPI_Request request;

	MPI_Iallreduce(&edge, ghosts, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

FRAME void by_allreduce(void)
{
	MPI_Allreduce(&edge, ghosts, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

FRAME void by_large_count(void)
{
#if MPI_VERSION >= 4
	MPI_Allreduce_c(&edge, ghosts, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
#else
	errx(1, "this MPI has no large counts");
#endif
}

FRAME void by_file(void)
{
	MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof(edge), &edge, 1, MPI_DOUBLE,
			      MPI_STATUS_IGNORE);
	MPI_File_set_size(file, size * (MPI_Offset)sizeof(edge));
}

FRAME void by_rows(void)
{
	MPI_Allreduce(&edge, &ghosts[0], 1, MPI_DOUBLE, MPI_SUM, row);
	MPI_Allreduce(&edge, &ghosts[1], 1, MPI_DOUBLE, MPI_SUM, column);
}

FRAME void by_substeps(void)
{
	for (volatile int i = 0; i < SUBSTEPS; i++) {
		if (i)
			compute();
		by_waitall();
	}
	by_allreduce();
}

static const struct {
	const char *name;
	void (*wait)(void);
	void (*later)(void); /* in the second half of the steps */
} ways[] = {
	{ .name = "waitall", .wait = by_waitall },
	{ .name = "test", .wait = by_test },
	{ .name = "replace", .wait = by_replace },
	{ .name = "neighbours", .wait = by_neighbours },
	{ .name = "fence", .wait = by_fence },
	{ .name = "iallreduce", .wait = by_iallreduce },
	{ .name = "allreduce", .wait = by_allreduce },
	{ .name = "large-count", .wait = by_large_count },
	{ .name = "file", .wait = by_file },
	{ .name = "rows", .wait = by_rows },
	{ .name = "substeps", .wait = by_substeps },
	{ .name = "phases", .wait = by_waitall, .later = by_replace },
};

static void set_up(void (*wait)(void))
{
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	left = (rank + size - 1) % size;
	right = (rank + 1) % size;
	sleeps = size > 2;
#ifdef _OPENMP
	sleeps = true;
#endif
	if (!sleeps)
		pin_to_nth(rank);
	MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &(int){ true }, false, &ring);
	MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &row);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &column);
	if (wait == by_fence) {
		double *memory;

		MPI_Win_allocate(sizeof(edge), 1, MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&memory,
				 &window);
		MPI_Win_fence(0, window);
	}
	if (wait == by_file)
		MPI_File_open(MPI_COMM_WORLD, "ranks.out", MPI_MODE_CREATE | MPI_MODE_WRONLY,
			      MPI_INFO_NULL, &file);
}

int main(int argc, char **argv)
{
	size_t way = 0;
	int provided;

	while (argc > 2 && way < sizeof(ways) / sizeof(*ways) &&
	       strcmp(ways[way].name, argv[1]) != 0)
		way++;
	if (argc <= 2 || way == sizeof(ways) / sizeof(*ways))
		errx(2, "usage: ranks WAY STEPS [FAULT]");
	long steps = number(argv[2]);

	fault = argc > 3 ? argv[3] : fault;
	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	set_up(ways[way].wait);
	for (long step = 1; step <= steps; step++) {
		compute();
		if (has_fault("checkpoint") && step % CHECKPOINT_EVERY == 0)
			checkpoint();
		(ways[way].later && 2 * step > steps ? ways[way].later : ways[way].wait)();
		if (strcmp(fault, "checkpoint") == 0 && step % CHECKPOINT_EVERY == 0)
			by_allreduce();
	}
	if (ways[way].wait == by_file)
		MPI_File_close(&file);
	if (ways[way].wait == by_fence)
		MPI_Win_free(&window);
	MPI_Finalize();
}
