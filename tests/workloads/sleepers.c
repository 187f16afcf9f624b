/*
 * sleepers deadlock | mixed | pingpong | crowd SECONDS
 *
 * Threads that are off the CPU: for good; for known shares of the time; for moments, very often;
 * or by the thousand, each waking once a second.
 */
#include "workload.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define UNIT_NS (3 * NS_PER_MS)
#define CROWD 2000

static pthread_mutex_t left = PTHREAD_MUTEX_INITIALIZER, right = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;
static int there[2], back[2];
static volatile int not_a_tail_call;

typedef void *thread_result;

#define LOCKER(name, first, second)                                                                \
	FRAME thread_result name(void *unused)                                                     \
	{                                                                                          \
		pthread_mutex_lock(&(first));                                                      \
		pthread_barrier_wait(&both_hold_one);                                              \
		pthread_mutex_lock(&(second));                                                     \
		return unused;                                                                     \
	}

LOCKER(left_then_right, left, right)
LOCKER(right_then_left, right, left)

#define PHASE(name, action)                                                                        \
	FRAME void name(void)                                                                      \
	{                                                                                          \
		(action);                                                                          \
		not_a_tail_call++;                                                                 \
	}

/* The two sleeps have frames of one size, so only the whole stack tells them apart. */
PHASE(compute, burn_until(clock_ns(CLOCK_MONOTONIC) + UNIT_NS))
PHASE(short_sleep, sleep_ns(UNIT_NS))
PHASE(long_sleep, sleep_ns(2 * UNIT_NS))

FRAME void *echo(void *unused)
{
	char byte;

	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		continue;
	return unused;
}

FRAME void *doze(void *seconds)
{
	for (long i = 0; i < *(long *)seconds; i++)
		sleep_ns(NS_PER_S);
	return NULL;
}

static int run_crowd(long seconds)
{
	static pthread_t threads[CROWD];

	for (int i = 0; i < CROWD; i++)
		if (pthread_create(&threads[i], NULL, doze, &seconds))
			return 1;
	say_ready();
	for (int i = 0; i < CROWD; i++)
		pthread_join(threads[i], NULL);
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte = 0;

	if (argc == 3 && strcmp(argv[1], "crowd") == 0)
		return run_crowd(number(argv[2]));
	if (argc == 2 && strcmp(argv[1], "deadlock") == 0) {
		pthread_barrier_init(&both_hold_one, NULL, 3);
		pthread_create(&thread, NULL, left_then_right, NULL);
		pthread_create(&thread, NULL, right_then_left, NULL);
		pthread_barrier_wait(&both_hold_one);
		sleep_ns(50 * NS_PER_MS);
		say_ready();
		return pthread_join(thread, NULL);
	}
	if (argc == 2 && strcmp(argv[1], "pingpong") == 0 && !pipe(there) && !pipe(back)) {
		pthread_create(&thread, NULL, echo, NULL);
		say_ready();
		while (write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
			continue;
		return 1;
	}
	for (say_ready();;) {
		compute();
		short_sleep();
		long_sleep();
	}
}
