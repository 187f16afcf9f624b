/*
 * Two pinned threads share a spinning mutex, and hold it for a third of their work. For each slice
 * of time, prints the shares that the first spent holding it and waiting for it.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "workload.h"

#define SLICE_NS (250 * NS_PER_MS)
#define HELD_ITERATIONS 4000L

static atomic_flag mutex = ATOMIC_FLAG_INIT;

FRAME void waiting(void)
{
	while (atomic_flag_test_and_set(&mutex))
		burn(20);
}

FRAME void holding(void)
{
	burn(HELD_ITERATIONS);
	atomic_flag_clear(&mutex);
}

FRAME void apart(void)
{
	burn(2 * HELD_ITERATIONS);
}

static void *work(void *is_first)
{
	pin_to_nth(is_first ? 0 : 1);
	for (;;) {
		long start_ns = clock_ns(CLOCK_MONOTONIC), held_ns = 0, waited_ns = 0;

		for (long asked_ns; (asked_ns = clock_ns(CLOCK_MONOTONIC)) < start_ns + SLICE_NS;) {
			waiting();
			long got_ns = clock_ns(CLOCK_MONOTONIC);

			holding();
			held_ns += clock_ns(CLOCK_MONOTONIC) - got_ns;
			waited_ns += got_ns - asked_ns;
			apart();
		}
		if (is_first) {
			printf("%f %f\n", (double)held_ns / SLICE_NS, (double)waited_ns / SLICE_NS);
			fflush(stdout);
		}
	}
	return NULL;
}

int main(void)
{
	pthread_t second;

	if (pthread_create(&second, NULL, work, NULL))
		errx(1, "cannot start a thread");
	work(&second);
}
