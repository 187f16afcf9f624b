/*
 * after_barrier SHAPE
 *
 * Two pinned workers, of which the second has extra work. What follows their barrier call is
 * `lock` (an OpenMP loop's integer reduction) or `loop` (the head of a hot one). x86-64 only.
 */
#include "workload.h"

#include <pthread.h>
#include <string.h>

#define STEPS 150
#define WORK_NS (3 * NS_PER_MS)

int omp_get_thread_num(void);
void meet_then_loop(pthread_barrier_t *barrier);

__asm__(".text\n"
	".type meet_then_loop, @function\n"
	"meet_then_loop: push %rbx; mov $100000, %ebx\n"
	"call pthread_barrier_wait@PLT\n"
	"1: dec %ebx; jnz 1b\n"
	"pop %rbx; ret\n"
	".size meet_then_loop, . - meet_then_loop\n");

FRAME void extra_work(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WORK_NS);
}

FRAME int do_share(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WORK_NS);
	if (omp_get_thread_num() == 1)
		extra_work();
	return 1;
}

int main(int argc, char **argv)
{
	static pthread_barrier_t barrier;
	static int sum;

	if (argc != 2)
		errx(2, "usage: after_barrier lock|loop");
	pthread_barrier_init(&barrier, NULL, 2);
	sleep_ns(300 * NS_PER_MS);
#pragma omp parallel num_threads(2)
	{
		pin_to_nth(omp_get_thread_num());
		printf("worker %d %d\n", omp_get_thread_num(), gettid());
		for (int step = 0; step < STEPS; step++) {
			int done = do_share();

			if (strcmp(argv[1], "loop") == 0)
				meet_then_loop(&barrier);
			else /* as GCC ends a loop with a reduction */
				__asm__ volatile("call GOMP_barrier@PLT; lock add %1, %0"
						 : "+m"(sum)
						 : "b"(done)
						 : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9",
						   "r10", "r11", "memory");
		}
	}
	return 0;
}
