/*
 * Two threads mark their steps. The second has more to do.
 *
 *   cc -O2 -fopenmp -Iinclude examples/steps.c -o steps
 *   sudo build/cprof-bpf -- ./steps
 */
#include <cprof.h>

static __attribute__((noinline)) void relax(void)
{
	for (volatile int cell = 0; cell < 1000000; cell++)
		;
}

static __attribute__((noinline)) void refine(void)
{
	for (volatile int cell = 0; cell < 4000000; cell++)
		;
}

int main(void)
{
	for (int step = 1; step <= 200; step++) {
#pragma omp parallel for num_threads(2)
		for (int part = 0; part < 2; part++) {
			cprof_step(step);
			relax();
			if (part == 1)
				refine();
			cprof_arrive();
		}
	}
	return 0;
}
