/*
 * pipeline STEPS ITERATIONS ORDER0 ORDER1 [watched]: two stages on two CPUs, each running its
 * passes in an order like "f0 f1 b0 b1". Prints its median step time. A watched one first waits for
 * the profiler's probes. -DNO_STEP leaves out cprof_step().
 */
#include "workload.h"

#include <cprof.h>
#include <pthread.h>
#include <semaphore.h>

#define MICROBATCHES 10

/* In tenths of ITERATIONS, by stage. Uneven, so that no formula gives the step time. */
static const long forward_work[] = { 10, 13 }, backward_work[] = { 22, 17 }, update_work = 8;

static sem_t input[2][MICROBATCHES]; /* stage 0 waits for gradients, stage 1 for activations */
static long steps, iterations;
static char **orders;

static void run_pass(int stage, int forward, int microbatch)
{
	if (forward == stage)
		sem_wait(&input[stage][microbatch]);
	cprof_fragment_begin(forward ? "fwd" : "bwd", stage, microbatch);
	burn((forward ? forward_work : backward_work)[stage] * iterations / 10);
	cprof_fragment_end();
	if (forward != stage)
		sem_post(&input[!stage][microbatch]);
}

static void run_step(int stage, __attribute__((unused)) long step)
{
#ifndef NO_STEP
	cprof_step(step);
#endif
	for (const char *at = orders[stage]; *at; at++)
		if ((*at == 'f' || *at == 'b') && at[1] >= '0' && at[1] <= '9')
			run_pass(stage, *at == 'f', at[1] - '0');
	burn(update_work * iterations / 10);
}

static void *run_second_stage(void *unused)
{
	pin_to_nth(1);
	for (long step = 0; step < steps; step++)
		run_step(1, step);
	return unused;
}

static void await_probes(void)
{
	while (!cprof_fragment_begin_semaphore || !cprof_fragment_end_semaphore)
		sleep_ns(NS_PER_MS);
	sleep_ns(300 * NS_PER_MS);
}

static int by_value(const void *first, const void *second)
{
	long a = *(const long *)first, b = *(const long *)second;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	pthread_t second;

	if (argc < 5)
		errx(2, "usage: pipeline STEPS ITERATIONS ORDER0 ORDER1 [watched]");
	if (argc > 5)
		await_probes();
	steps = number(argv[1]);
	iterations = number(argv[2]);
	orders = argv + 3;
	long *took_ns = calloc(steps + 1, sizeof(*took_ns));

	for (int i = 0; i < 2 * MICROBATCHES; i++)
		sem_init(&input[i % 2][i / 2], 0, 0);
	if (!took_ns || pthread_create(&second, NULL, run_second_stage, NULL))
		errx(1, "cannot start the second stage");
	pin_to_nth(0);
	for (long step = 0; step < steps; step++) {
		long start_ns = clock_ns(CLOCK_MONOTONIC);

		run_step(0, step);
		took_ns[step] = clock_ns(CLOCK_MONOTONIC) - start_ns;
	}
	pthread_join(second, NULL);
	qsort(took_ns, steps, sizeof(*took_ns), by_value);
	printf("median_ns %ld\n", took_ns[steps / 2]);
	free(took_ns);
	return 0;
}
