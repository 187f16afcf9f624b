/* Parallel jobs in OpenMP. See shapes.h. */
#include "shapes.h"

/* One region for the whole run, so no barrier ends a round. */
static void run_tasks(void)
{
#pragma omp parallel num_threads(job.workers)
#pragma omp single
	for (long round = 0; round < job.rounds; round++) {
		for (long share = 0; share < job.workers; share++) {
#pragma omp task
			do_share(share, round);
		}
#pragma omp taskwait
		end_round();
	}
}

static void run_loops(void)
{
	for (long round = 0; round < job.rounds; round++) {
#pragma omp parallel for num_threads(job.workers)
		for (long share = 0; share < job.workers; share++)
			do_share(share, round);
		end_round();
	}
}

int main(int argc, char **argv)
{
	static const struct shape shapes[] = {
		{ .name = "tasks", .run = run_tasks },
		{ .name = "loops", .run = run_loops },
	};

	return run_shape(argc, argv, shapes, sizeof(shapes) / sizeof(*shapes));
}
