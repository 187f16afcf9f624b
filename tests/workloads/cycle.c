/*
 * cycle CPU
 *
 * Spends the first fifth of every 10 ms in `short_phase` and the rest in `long_phase`. It is locked
 * to the clock, so a sampler with a fixed period of 10 ms sees only one of the two.
 */
#include "workload.h"

#define CYCLE_NS (10 * NS_PER_MS)
#define CYCLES 12000

FRAME void short_phase(long start_ns)
{
	burn_until(start_ns + CYCLE_NS / 5);
}

FRAME void long_phase(long start_ns)
{
	burn_until(start_ns + CYCLE_NS);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: cycle CPU");
	pin_to(number(argv[1]));
	say_ready();
	for (int i = 0; i < CYCLES; i++) {
		long start_ns = clock_ns(CLOCK_MONOTONIC) / CYCLE_NS * CYCLE_NS;

		short_phase(start_ns);
		long_phase(start_ns);
	}
	return 0;
}
