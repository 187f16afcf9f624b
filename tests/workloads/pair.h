/*
 * Two pinned workers, the second with twice the work, and a barrier that no profiler knows. For C
 * and C++. A program built on it is called as `NAME STEPS spin|sleep`, for how its workers wait.
 */
#pragma once

#include "workload.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_STEP 1000
#define WORK_NS (3 * NS_PER_MS)
/* For the profiler to put its probes into a program that has just started. */
#define START_DELAY_NS (300 * NS_PER_MS)

static long step_count, sleeps;
static int arrivals;
static void (*take_step)(long worker, long step);

static FRAME void relax(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WORK_NS);
}

static FRAME void extra_work(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WORK_NS + 1);
}

NO_FRAME void do_share(long worker)
{
	relax();
	if (worker == 1)
		extra_work();
}

static FRAME void meet(void)
{
	int mine = __atomic_add_fetch(&arrivals, 1, __ATOMIC_SEQ_CST);

	if (mine % 2 == 0)
		syscall(SYS_futex, &arrivals, FUTEX_WAKE_PRIVATE, 1);
	while (mine % 2 && __atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) == mine)
		if (sleeps)
			syscall(SYS_futex, &arrivals, FUTEX_WAIT_PRIVATE, mine, NULL);
}

static void *run_worker(void *second)
{
	long worker = second != NULL;

	pin_to_nth(worker);
	printf("worker %ld %d\n", worker, gettid());
	if (second)
		say_ready();
	sleep_ns(START_DELAY_NS);
	for (long step = FIRST_STEP; step < FIRST_STEP + step_count; step++)
		take_step(worker, step);
	return NULL;
}

static int run_pair(int argc, char **argv, void (*step)(long worker, long step))
{
	pthread_t thread;

	if (argc != 3)
		errx(2, "usage: %s STEPS spin|sleep", argv[0]);
	step_count = number(argv[1]);
	sleeps = strcmp(argv[2], "sleep") == 0;
	take_step = step;
	if (pthread_create(&thread, NULL, run_worker, &arrivals))
		errx(1, "cannot start a worker");
	run_worker(NULL);
	return pthread_join(thread, NULL);
}
