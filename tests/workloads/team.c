/*
 * A job whose workers meet at a barrier after every step, with a fault planted on request. It uses
 * pthreads; OpenMP when built with -fopenmp; MPI, a worker a rank, when built with -DUSE_MPI.
 *
 * It prints "worker N TID" for each worker, "iterations N" and "ready", and at its end "elapsed_ns
 * N", the time spent in steps. `team --help` lists the options.
 */
#include "workload.h"

#include <getopt.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>
#ifdef USE_MPI
#include <mpi.h>
#endif

#define MAX_WORKERS 256
#define NONE (-1)

static long workers = 2, steps = 400, work_us = 4000, iterations, pin, swap_every, delay_ms;
static long late_worker = 1, every = 1, rotate, extra_percent, nap_us, serial_percent;
static long slow_cpu = NONE, slow_percent = 50;

static const struct setting {
	const char *name;
	int has_arg;
	long *value;
	const char *help;
} settings[] = {
	{ "workers", true, &workers, "threads; under MPI, the ranks are the workers" },
	{ "steps", true, &steps, "steps to run" },
	{ "work-us", true, &work_us, "a worker's time in `relax` each step, on a free CPU" },
	{ "iterations", true, &iterations, "the same as a count, to make two runs comparable" },
	{ "pin", false, &pin, "worker N runs on the Nth allowed CPU" },
	{ "swap-every", true, &swap_every, "pin, and move on by one CPU every N steps" },
	{ "delay-ms", true, &delay_ms, "pause between `ready` and the first step" },
	{ "late-worker", true, &late_worker, "the worker that has the extra work or the nap" },
	{ "every", true, &every, "it has them only every Nth step" },
	{ "rotate", false, &rotate, "the late one is the next worker each time" },
	{ "extra-percent", true, &extra_percent, "fault: this much more work, in `extra_work`" },
	{ "nap-us", true, &nap_us, "fault: a sleep in `nap`" },
	{ "slow-cpu", true, &slow_cpu, "fault: `relax` takes longer on this CPU" },
	{ "slow-percent", true, &slow_percent, "by this much" },
	{ "serial-percent", true, &serial_percent, "fault: all wait for worker 0's `serial_part`" },
};
#define SETTINGS (sizeof(settings) / sizeof(settings[0]))

static int allowed_cpus[CPU_SETSIZE], allowed_count;

FRAME void relax(long count)
{
	burn(count);
}

FRAME void extra_work(void)
{
	burn(iterations * extra_percent / 100);
}

FRAME void serial_part(void)
{
	burn(iterations * serial_percent / 100);
}

FRAME void nap(void)
{
	sleep_ns(nap_us * NS_PER_US);
}

/* The fastest of several tries is the one that nothing disturbed. */
static long calibrate(void)
{
	const long count = 1000000;
	long best_ns = LONG_MAX;

	for (int try = 0; try < 10; try++) {
		long start_ns = clock_ns(CLOCK_MONOTONIC);

		burn(count);
		long took_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;

		best_ns = took_ns < best_ns ? took_ns : best_ns;
	}
	return count * work_us * NS_PER_US / best_ns;
}

static void place(long worker, long step)
{
	if (swap_every && step % swap_every == 0)
		pin_to(allowed_cpus[(worker + step / swap_every) % allowed_count]);
	else if (pin && step == 0)
		pin_to(allowed_cpus[worker % allowed_count]);
}

static void do_share(long worker, long step)
{
	bool has_fault = step % every == every - 1 &&
			 worker == (late_worker + (rotate ? step / every : 0)) % workers;

	place(worker, step);
	relax(iterations * (100 + (sched_getcpu() == slow_cpu ? slow_percent : 0)) / 100);
	if (has_fault && extra_percent)
		extra_work();
	if (has_fault && nap_us)
		nap();
}

/* Returns the time at which the steps begin. */
static long announce(const int *tids)
{
	for (long worker = 0; worker < workers; worker++)
		printf("worker %ld %d\n", worker, tids[worker]);
	printf("iterations %ld\n", iterations);
	say_ready();
	sleep_ns(delay_ms * NS_PER_MS);
	return clock_ns(CLOCK_MONOTONIC);
}

static void conclude(long start_ns)
{
	printf("elapsed_ns %ld\n", clock_ns(CLOCK_MONOTONIC) - start_ns);
}

#if defined(USE_MPI)

FRAME void run_team(void)
{
	int rank, size, tid = gettid(), tids[MAX_WORKERS];

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	if (size > MAX_WORKERS)
		errx(2, "at most %d ranks", MAX_WORKERS);
	workers = size;
	MPI_Bcast(&iterations, 1, MPI_LONG, 0, MPI_COMM_WORLD);
	MPI_Gather(&tid, 1, MPI_INT, tids, 1, MPI_INT, 0, MPI_COMM_WORLD);
	long start_ns = rank == 0 ? announce(tids) : 0;

	MPI_Bcast(&start_ns, 1, MPI_LONG, 0, MPI_COMM_WORLD);
	for (long step = 0, sum; step < steps; step++) {
		do_share(rank, step);
#ifdef ONLY_SWAP
		MPI_Sendrecv(&step, 1, MPI_LONG, rank ^ 1, 0, &sum, 1, MPI_LONG, rank ^ 1, 0,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#else
		MPI_Allreduce(&step, &sum, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
#endif
		if (serial_percent && rank == 0)
			serial_part();
		if (serial_percent)
			MPI_Barrier(MPI_COMM_WORLD);
	}
	if (rank == 0)
		conclude(start_ns);
	MPI_Finalize();
}

#elif defined(_OPENMP)

FRAME void run_team(void)
{
	int tids[MAX_WORKERS];

#pragma omp parallel for schedule(static) num_threads(workers)
	for (long worker = 0; worker < workers; worker++)
		tids[worker] = gettid();
	long start_ns = announce(tids);

	for (long step = 0; step < steps; step++) {
#pragma omp parallel for schedule(static) num_threads(workers)
		for (long worker = 0; worker < workers; worker++)
			do_share(worker, step);
		if (serial_percent)
			serial_part();
	}
	conclude(start_ns);
}

#else

static pthread_barrier_t barrier;
static int tids[MAX_WORKERS];
/* Starting takes no barrier, so that a profiler sees just those of the steps. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

FRAME void *run_worker(void *tid)
{
	long worker = (int *)tid - tids;

	__atomic_store_n(&tids[worker], gettid(), __ATOMIC_RELEASE);
	pthread_rwlock_rdlock(&gate);
	pthread_rwlock_unlock(&gate);
	for (long step = 0; step < steps; step++) {
		do_share(worker, step);
		pthread_barrier_wait(&barrier);
		if (serial_percent && worker == 0)
			serial_part();
		if (serial_percent)
			pthread_barrier_wait(&barrier);
	}
	return NULL;
}

FRAME void run_team(void)
{
	static pthread_t threads[MAX_WORKERS];

	pthread_barrier_init(&barrier, NULL, workers);
	pthread_rwlock_wrlock(&gate);
	for (long worker = 0; worker < workers; worker++) {
		if (pthread_create(&threads[worker], NULL, run_worker, &tids[worker]))
			errx(1, "cannot start worker %ld", worker);
		while (!__atomic_load_n(&tids[worker], __ATOMIC_ACQUIRE))
			sched_yield();
	}
	long start_ns = announce(tids);

	pthread_rwlock_unlock(&gate);
	for (long worker = 0; worker < workers; worker++)
		pthread_join(threads[worker], NULL);
	conclude(start_ns);
}

#endif

static void usage(void)
{
	for (const struct setting *s = settings; s < settings + SETTINGS; s++)
		fprintf(stderr, "  --%-14s %s  %s\n", s->name, s->has_arg ? "N" : " ", s->help);
	exit(2);
}

static void read_options(int argc, char **argv)
{
	struct option options[SETTINGS + 1] = { 0 };

	for (size_t i = 0; i < SETTINGS; i++)
		options[i] = (struct option){ settings[i].name, settings[i].has_arg, NULL, 0 };
	for (int index, found; (found = getopt_long(argc, argv, "", options, &index)) != -1;) {
		if (found != 0)
			usage();
		*settings[index].value = settings[index].has_arg ? number(optarg) : 1;
	}
	if (optind < argc || workers < 1 || workers > MAX_WORKERS || every < 1)
		usage();
}

int main(int argc, char **argv)
{
	cpu_set_t allowed;

	read_options(argc, argv);
	if (sched_getaffinity(0, sizeof(allowed), &allowed))
		err(1, "cannot list the allowed CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			allowed_cpus[allowed_count++] = cpu;
	if (!iterations)
		iterations = calibrate();
	run_team();
	return 0;
}
