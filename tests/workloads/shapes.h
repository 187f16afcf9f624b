/*
 * The work and the faults that the shapes*.c programs share; each of those adds ways to hand the
 * work out. In a round, every worker does one share. The hottest function is always common_work(),
 * and never the one to mend. Work is counted in iterations, so that a load stretches it.
 */
#pragma once

#include <getopt.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define MAX_WORKERS 64
/* A round takes COMMON_UNITS when healthy, and each fault adds about FAULT_UNITS. */
#define COMMON_UNITS 4
#define FAULT_UNITS 3
/* Long enough to hand a mutex over to a sleeper between two turns. */
#define TURN_ITERATIONS 400000L
/* What a call costs, in iterations, when two threads contend for it. */
#define RAND_ITERATIONS 60
#define MMAP_ITERATIONS 100000
#define BUFFER_BYTES (32 * 4096L)

struct shape {
	const char *name;
	void (*run)(void);
};

static struct {
	long workers, rounds, unit_iterations;
	const char *lock;
	int late, serial, contended, rotate, sleep;
} job = { .workers = 2, .rounds = 200, .unit_iterations = 1400000, .lock = "" };

/* All take the first when they contend, and otherwise each takes its own. */
static struct __attribute__((aligned(128))) locks {
	pthread_mutex_t mutex;
	pthread_rwlock_t rwlock;
	pthread_spinlock_t spin;
	int taken;
} locks[MAX_WORKERS];

/* With --sleep an iteration is a nanosecond asleep, so that workers may outnumber the CPUs. */
NO_FRAME void work(long iterations)
{
	if (job.sleep)
		sleep_ns(iterations);
	else
		burn(iterations);
	__asm__ volatile(""); /* No tail call, which would take the caller off the stack. */
}

FRAME static void common_work(long iterations)
{
	work(iterations);
}

FRAME static void extra_work(void)
{
	work(FAULT_UNITS * job.unit_iterations);
}

FRAME static void serial_work(void)
{
	work(FAULT_UNITS * job.unit_iterations);
}

FRAME static void locked_work(void)
{
	work(TURN_ITERATIONS);
}

FRAME static void draw_numbers(long count)
{
	unsigned seed = 1;

	// NOLINTNEXTLINE(cert-msc30-c,cert-msc50-cpp): its lock is the point.
	while (count-- && (job.contended ? rand() : rand_r(&seed)) >= 0)
		;
}

FRAME static void map_buffers(long count)
{
	while (count--) {
		void *buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

		if (buffer == MAP_FAILED || munmap(buffer, BUFFER_BYTES))
			err(1, "cannot map a buffer");
	}
}

FRAME static void take_flag(int *taken)
{
	while (__atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
		while (__atomic_load_n(taken, __ATOMIC_RELAXED))
#ifdef __x86_64__
			__builtin_ia32_pause();
#else
			__asm__ volatile("yield");
#endif
}

static inline bool lock_is(const char *name)
{
	return strcmp(job.lock, name) == 0;
}

FRAME static void update_table(struct locks *lock)
{
	if (lock_is("mutex")) {
		pthread_mutex_lock(&lock->mutex);
		locked_work();
		pthread_mutex_unlock(&lock->mutex);
	} else if (lock_is("rwlock")) {
		pthread_rwlock_wrlock(&lock->rwlock);
		locked_work();
		pthread_rwlock_unlock(&lock->rwlock);
	} else if (lock_is("spin")) {
		pthread_spin_lock(&lock->spin);
		locked_work();
		pthread_spin_unlock(&lock->spin);
	} else if (lock_is("flag")) {
		take_flag(&lock->taken);
		locked_work();
		__atomic_store_n(&lock->taken, 0, __ATOMIC_RELEASE);
#ifdef _OPENMP
	} else if (lock_is("critical") && job.contended) {
#pragma omp critical
		locked_work();
	} else if (lock_is("critical")) {
		locked_work();
#endif
	} else {
		errx(2, "there is no lock '%s'", job.lock);
	}
	__asm__ volatile("");
}

static inline void use_lock(long worker)
{
	long iterations = FAULT_UNITS * job.unit_iterations;

	if (lock_is("rand")) {
		draw_numbers(iterations / RAND_ITERATIONS);
	} else if (lock_is("mmap")) {
		map_buffers(iterations / MMAP_ITERATIONS);
	} else {
		for (long turn = 0; turn < iterations / TURN_ITERATIONS; turn++) {
			update_table(&locks[job.contended ? 0 : worker]);
			common_work(TURN_ITERATIONS / 4);
		}
	}
}

static inline bool is_late(long worker, long round)
{
	return job.late && worker == (job.rotate ? round % job.workers : job.workers / 2);
}

FRAME static void do_share(long worker, long round)
{
	if (*job.lock)
		use_lock(worker);
	common_work(COMMON_UNITS * job.unit_iterations);
	if (is_late(worker, round))
		extra_work();
	__asm__ volatile("");
}

static inline void end_round(void)
{
	if (job.serial)
		serial_work();
}

static inline void read_options(int argc, char **argv)
{
	const struct option options[] = {
		{ "workers", required_argument, NULL, 'w' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "unit", required_argument, NULL, 'u' },
		{ "lock", required_argument, NULL, 'l' },
		{ "late", no_argument, &job.late, 1 },
		{ "serial", no_argument, &job.serial, 1 },
		{ "contended", no_argument, &job.contended, 1 },
		{ "rotate", no_argument, &job.rotate, 1 },
		{ "sleep", no_argument, &job.sleep, 1 },
		{ NULL, 0, NULL, 0 },
	};

	for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (letter == 'w')
			job.workers = number(optarg);
		else if (letter == 'r')
			job.rounds = number(optarg);
		else if (letter == 'u')
			job.unit_iterations = number(optarg);
		else if (letter == 'l')
			job.lock = optarg;
		else if (letter)
			exit(2);
	}
	if (optind != argc - 1 || job.workers < 1 || job.workers > MAX_WORKERS)
		errx(2, "name one shape, and give it 1 to %d workers", MAX_WORKERS);
}

/* Runs the shape that the command line names, and prints how long it took. */
static inline int run_shape(int argc, char **argv, const struct shape *shapes, size_t count)
{
	read_options(argc, argv);
	for (long i = 0; i < job.workers; i++) {
		pthread_mutex_init(&locks[i].mutex, NULL);
		pthread_rwlock_init(&locks[i].rwlock, NULL);
		pthread_spin_init(&locks[i].spin, PTHREAD_PROCESS_PRIVATE);
	}
	for (size_t i = 0; i < count; i++) {
		if (strcmp(shapes[i].name, argv[optind]) != 0)
			continue;
		long start_ns = clock_ns(CLOCK_MONOTONIC);

		shapes[i].run();
		printf("elapsed_ns %ld\n", clock_ns(CLOCK_MONOTONIC) - start_ns);
		return 0;
	}
	errx(2, "there is no shape '%s'", argv[optind]);
}
