/*
 * An OpenMP loop that multiplies matrices with OpenBLAS, which has a thread pool of its own.
 * `nested_blas STEPS SIZE` prints "elapsed_ns N", the time spent in its steps.
 */
#include "workload.h"

#include <cblas.h>

#define PRODUCTS 16

int main(int count, char **words)
{
	int steps = count > 1 ? (int)number(words[1]) : 100,
	    size = count > 2 ? (int)number(words[2]) : 128;
	size_t cells = (size_t)size * size;
	double *in = calloc(cells, sizeof(double)), *out = calloc(PRODUCTS * cells, sizeof(double));
	long start_ns = clock_ns(CLOCK_MONOTONIC);

	for (int step = 0; step < steps; step++) {
#pragma omp parallel for
		for (int i = 0; i < PRODUCTS; i++)
			cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1,
				    in, size, in, size, 0, out + i * cells, size);
	}
	printf("elapsed_ns %ld\n", clock_ns(CLOCK_MONOTONIC) - start_ns);
	free(in);
	free(out);
	return 0;
}
