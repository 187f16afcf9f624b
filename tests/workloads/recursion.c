/*
 * recursion DEPTH FRAME_BYTES
 *
 * Spins in `bottom`, under DEPTH calls of `descend` that each hold FRAME_BYTES of stack.
 */
#include "workload.h"

FRAME void bottom(void)
{
	say_ready();
	burn_until(clock_ns(CLOCK_MONOTONIC) + 120 * NS_PER_S);
}

FRAME void descend(long depth, long frame_bytes)
{
	char locals[frame_bytes + 1];

	if (depth > 1)
		descend(depth - 1, frame_bytes);
	else
		bottom();
	__asm__ volatile("" : : "r"(locals) : "memory");
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: recursion DEPTH FRAME_BYTES");
	descend(number(argv[1]), number(argv[2]));
	return 0;
}
