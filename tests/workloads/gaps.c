/*
 * Reads the clock without end, and prints for each slice of time the share in which it could not.
 * That is all that was taken from it, by interrupts, other tasks and the hypervisor.
 */
#include "workload.h"

#define SLICE_NS (250 * NS_PER_MS)

/* Many times what a reading takes, and less than any interrupt. */
#define MIN_GAP_NS 400

int main(void)
{
	for (;;) {
		long start_ns = clock_ns(CLOCK_MONOTONIC), lost_ns = 0;

		for (long last_ns = start_ns, now_ns; last_ns < start_ns + SLICE_NS;
		     last_ns = now_ns) {
			now_ns = clock_ns(CLOCK_MONOTONIC);
			lost_ns += now_ns - last_ns >= MIN_GAP_NS ? now_ns - last_ns : 0;
		}
		printf("%f\n", (double)lost_ns / SLICE_NS);
		fflush(stdout);
	}
}
