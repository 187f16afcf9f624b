/* Takes nearly all its page faults in `touch`, and spends most of its time in `compute`. */
#include <sys/mman.h>

#include "workload.h"

#define PAGES 30000

FRAME void touch(void)
{
	size_t bytes = (size_t)PAGES * getpagesize();
	volatile char *memory =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "cannot map memory");
	madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
	for (size_t at = 0; at < bytes; at += getpagesize())
		memory[at] = 1;
}

FRAME void compute(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + 500 * NS_PER_MS);
	__asm__ volatile("");
}

int main(void)
{
	touch();
	compute();
	printf("pages %d\n", PAGES);
}
