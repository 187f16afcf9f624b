/*
 * gauges STEPS HOW MODE. Two workers read a gauge in each step, and the second finds it empty in
 * every fifth. HOW they step: `markers`, `barrier` or `alone`. In MODE `starved` the second then
 * sleeps, in `fed` it does not, and in `many` the first goes on to make up 300 labels.
 */
#include "workload.h"

#include <cprof.h>
#include <pthread.h>
#include <string.h>

#define FULL 5000000000L /* more than 32 bits hold */

static pthread_barrier_t barrier;
static long steps;
static const char *how, *mode;

static void make_up_labels(void)
{
	char label[16];

	cprof_gauge(NULL, NULL, INT64_MIN);
	for (int i = 0; i < 300; i++) {
		snprintf(label, sizeof(label), "%d", i);
		cprof_gauge("queue", label, INT64_MAX);
		sleep_ns(NS_PER_MS);
	}
}

static void *work(void *second)
{
	if (second)
		printf("worker 1 %d\n", gettid());
	for (long step = 0; step < steps; step++) {
		int empty = second && step % 5 == 4;

		if (strcmp(how, "markers") == 0)
			cprof_step(step);
		sleep_ns(2 * NS_PER_MS);
		cprof_gauge("prefetched_bytes", "train", empty ? 0 : FULL);
		if (empty && strcmp(mode, "starved") == 0)
			sleep_ns(40 * NS_PER_MS);
		if (strcmp(how, "markers") == 0)
			cprof_arrive();
		if (strcmp(how, "alone") != 0)
			pthread_barrier_wait(&barrier);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t second;

	if (argc != 4)
		errx(2, "usage: gauges STEPS HOW MODE");
	steps = number(argv[1]);
	how = argv[2];
	mode = argv[3];
	/* The profiler probes a new process a moment after it starts. */
	while (!cprof_gauge_semaphore)
		sleep_ns(NS_PER_MS);
	sleep_ns(300 * NS_PER_MS);
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&second, NULL, work, &second);
	work(NULL);
	pthread_join(second, NULL);
	if (strcmp(mode, "many") == 0)
		make_up_labels();
	return 0;
}
