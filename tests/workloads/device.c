/*
 * With -DLIBRARY, a stand-in for a GPU's libraries, whose calls wait as the real ones do: one
 * spins, and the others sleep. Without, a program that calls each under its own name as the
 * thread's.
 */
#include <sys/prctl.h>

#include "workload.h"

#define WAIT_NS (150 * NS_PER_MS)

int cudaDeviceSynchronize(void);
int hipStreamSynchronize(void);
int ncclAllReduce(void);

#ifdef LIBRARY

/* Nothing in it but its caller shows that it waits. */
FRAME static void await_device(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WAIT_NS);
}

int cudaDeviceSynchronize(void)
{
	await_device();
	return 0;
}

int hipStreamSynchronize(void)
{
	sleep_ns(WAIT_NS);
	return 0;
}

int ncclAllReduce(void)
{
	sleep_ns(WAIT_NS);
	return 0;
}

#else

int main(void)
{
	prctl(PR_SET_NAME, "host");
	burn_until(clock_ns(CLOCK_MONOTONIC) + WAIT_NS);
	prctl(PR_SET_NAME, "cuda");
	cudaDeviceSynchronize();
	prctl(PR_SET_NAME, "hip");
	hipStreamSynchronize();
	prctl(PR_SET_NAME, "nccl");
	return ncclAllReduce();
}

#endif
