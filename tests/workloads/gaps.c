/*
 * Reads the clock without end, and prints for each slice of time the share that was taken from it:
 * by interrupts, which are brief gaps between two readings, and by other tasks.
 */
#include "workload.h"

#define SLICE_NS (250 * NS_PER_MS)

/* Many times what a reading takes, and less than any interrupt. */
#define MIN_GAP_NS 400

/* A longer one is another task's, which the kernel counts, or the hypervisor's, which is noise. */
#define MAX_GAP_NS (100 * NS_PER_US)

static long runnable_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[128], *rest;

	if (!file || !fgets(line, sizeof(line), file))
		err(1, "cannot read schedstat");
	fclose(file);
	strtol(line, &rest, 10);
	return strtol(rest, NULL, 10);
}

int main(void)
{
	for (;;) {
		long lost_ns = -runnable_ns(), start_ns = clock_ns(CLOCK_MONOTONIC);

		for (long last_ns = start_ns, gap_ns; last_ns < start_ns + SLICE_NS;
		     last_ns += gap_ns) {
			gap_ns = clock_ns(CLOCK_MONOTONIC) - last_ns;
			lost_ns += gap_ns >= MIN_GAP_NS && gap_ns < MAX_GAP_NS ? gap_ns : 0;
		}
		printf("%f\n", (double)(lost_ns + runnable_ns()) / SLICE_NS);
		fflush(stdout);
	}
}
