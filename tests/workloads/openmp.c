/*
 * openmp SHAPE STEPS
 *
 * OpenMP jobs of two pinned workers, in the shapes that team.c lacks. As a shared library, it is
 * run by calling `run`.
 */
#include "workload.h"

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#define WORK_NS (2 * NS_PER_MS)
/* For the profiler to put its probes into a program that has just started. */
#define START_DELAY_NS (300 * NS_PER_MS)

int omp_get_thread_num(void);

static long steps;

FRAME void relax(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + WORK_NS);
}

FRAME void extra_work(long ns)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + ns);
}

NO_FRAME void do_share(int late_worker, long extra_ns)
{
	relax();
	if (omp_get_thread_num() == late_worker)
		extra_work(extra_ns);
}

FRAME void dynamic(void)
{
	for (long step = 0; step < steps; step++) {
#pragma omp parallel for schedule(dynamic) num_threads(2)
		for (int chunk = 0; chunk < 3; chunk++)
			do_share(1, 3 * WORK_NS);
	}
}

FRAME void one_region(void)
{
#pragma omp parallel num_threads(2)
	for (long step = 0; step < steps; step++) {
		do_share(1, 2 * WORK_NS);
#pragma omp barrier
	}
}

FRAME void assemble(void)
{
#pragma omp parallel num_threads(2)
	do_share(0, WORK_NS);
	__asm__ volatile(""); /* no tail call, which would hide the caller */
}

FRAME void solve(void)
{
#pragma omp parallel num_threads(2)
	do_share(1, 3 * WORK_NS);
	__asm__ volatile("");
}

FRAME void two_sites(void)
{
	for (long step = 0; step < steps; step++) {
		assemble();
		solve();
	}
}

FRAME void short_regions(void)
{
	for (long step = 0; step < steps; step++) {
#pragma omp parallel num_threads(2)
		burn_until(clock_ns(CLOCK_MONOTONIC) + 10 * NS_PER_US);
	}
}

/* These workers sleep in place of work, so that four of them need no four CPUs. */
FRAME void *napping_team(void *has_fault)
{
	for (long step = 0; step < steps; step++) {
#pragma omp parallel num_threads(2)
		{
			int is_late = has_fault && omp_get_thread_num() == 1;

			if (is_late && step == 0)
				printf("late %d\n", gettid());
			sleep_ns(is_late ? 4 * WORK_NS : 2 * WORK_NS);
		}
	}
	return NULL;
}

static void two_teams(void)
{
	pthread_t other;

	if (pthread_create(&other, NULL, napping_team, &steps))
		errx(1, "cannot start a team");
	napping_team(NULL);
	pthread_join(other, NULL);
}

static void pin_team(void)
{
#pragma omp parallel num_threads(2)
	{
		pin_to_nth(omp_get_thread_num());
		printf("worker %d %d\n", omp_get_thread_num(), gettid());
	}
}

void run(const char *shape, int step_count)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = { { "dynamic", dynamic },
		       { "one_region", one_region },
		       { "two_sites", two_sites },
		       { "short_regions", short_regions },
		       { "two_teams", two_teams } };

	steps = step_count;
	for (size_t i = 0; i < sizeof(shapes) / sizeof(shapes[0]); i++) {
		if (strcmp(shape, shapes[i].name) != 0)
			continue;
		if (shapes[i].run != two_teams)
			pin_team();
		sleep_ns(START_DELAY_NS);
		say_ready();
		shapes[i].run();
		return;
	}
	errx(2, "no shape is called %s", shape);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: openmp SHAPE STEPS");
	run(argv[1], (int)number(argv[2]));
	return 0;
}
