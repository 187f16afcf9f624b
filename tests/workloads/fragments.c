/*
 * fragments STEPS MODE. In each step the first thread runs two microbatches forward and back, and
 * a second thread, which marks no steps, one fragment. Step numbers start again halfway.
 * MODE is `clean`, `sloppy` (markers out of balance), `odd` (awkward names) or `fast`.
 */
#include "workload.h"

#include <cprof.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096L

static sem_t go, done;

FRAME void forward(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + NS_PER_MS);
}

FRAME void backward(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + 2 * NS_PER_MS);
}

static void *help(void *unused)
{
	while (!sem_wait(&go)) {
		cprof_fragment_begin("send", 1, 0);
		cprof_fragment_end();
		sem_post(&done);
	}
	return unused;
}

static void run_step(void)
{
	for (int microbatch = 0; microbatch < 2; microbatch++) {
		cprof_fragment_begin("fwd", 0, microbatch);
		forward();
		cprof_fragment_end();
		cprof_fragment_begin("bwd", 0, microbatch);
		backward();
		cprof_fragment_end();
	}
	sem_post(&go);
	sem_wait(&done);
}

/* Four of these markers have no partner. */
static void be_sloppy(void)
{
	cprof_fragment_end();
	cprof_fragment_begin("outer", 0, 0);
	cprof_fragment_begin("inner", 0, 0);
	cprof_fragment_end();
	cprof_fragment_end();
	cprof_fragment_begin("unended", 0, 0);
}

/* It lies across two pages that this process has never touched. */
static const char *untouched_name(void)
{
	int fd = memfd_create("name", 0);

	if (ftruncate(fd, 2 * PAGE_BYTES) || pwrite(fd, "untouched", 9, PAGE_BYTES - 4) < 0)
		err(1, "cannot write a name");
	return (char *)mmap(NULL, 2 * PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0) + PAGE_BYTES - 4;
}

static void use_odd_names(void)
{
	char lengthy[200] = { 0 };
	const char *names[] = { NULL, untouched_name(), memset(lengthy, 'x', sizeof(lengthy) - 1),
				"a;b\n\xff" };

	for (int i = 0; i < 4; i++) {
		cprof_fragment_begin(names[i], -1, i);
		cprof_fragment_end();
	}
}

/* More markers than the probes' budget allows. Each fragment's microbatch is its step. */
static void run_fast(long steps)
{
	for (long step = 0; step < steps; step++) {
		cprof_step(step);
		for (int stage = 0; stage < 10; stage++) {
			cprof_fragment_begin("fast", stage, step);
			burn(2000);
			cprof_fragment_end();
		}
	}
}

int main(int argc, char **argv)
{
	pthread_t helper;

	if (argc != 3)
		errx(2, "usage: fragments STEPS MODE");
	long steps = number(argv[1]);

	sem_init(&go, 0, 0);
	sem_init(&done, 0, 0);
	pthread_create(&helper, NULL, help, NULL);
	/* The profiler probes a new process a moment after it starts. */
	while (!cprof_step_semaphore || !cprof_fragment_begin_semaphore ||
	       !cprof_fragment_end_semaphore)
		sleep_ns(NS_PER_MS);
	sleep_ns(300 * NS_PER_MS);
	if (strcmp(argv[2], "fast") == 0) {
		run_fast(steps);
		return 0;
	}
	for (long step = 0; step < steps; step++) {
		cprof_step(step % (steps / 2));
		run_step();
		if (strcmp(argv[2], "sloppy") == 0)
			be_sloppy();
		if (strcmp(argv[2], "odd") == 0)
			use_odd_names();
	}
	return 0;
}
