/* What the workloads share. They need only libc, so that a test can build them any way it likes. */
#pragma once

#include <err.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_US 1000L
#define NS_PER_MS 1000000L
#define NS_PER_S 1000000000L

/* A function that tests look for by name: neither inlined, cloned nor merged with its twin. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
#define NO_FRAME static inline __attribute__((always_inline))

static inline long clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Each round waits for the last one's product, so a busy sibling thread hardly slows it. */
NO_FRAME void burn(long iterations)
{
	uint64_t value = 1;

	for (long i = 0; i < iterations; i++) {
		value *= 0x9e3779b97f4a7c15;
		__asm__ volatile("" : "+r"(value));
	}
}

NO_FRAME void burn_until(long deadline_ns)
{
	while (clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		burn(4000);
}

static inline void sleep_ns(long ns)
{
	struct timespec span = { ns / NS_PER_S, ns % NS_PER_S };

	nanosleep(&span, NULL);
}

static inline void pin_to(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "cannot run on CPU %ld", cpu);
}

/* Counts among the parent's CPUs, since a new thread inherits its creator's pinning. */
static inline void pin_to_nth(long nth)
{
	cpu_set_t allowed;

	if (sched_getaffinity(getppid(), sizeof(allowed), &allowed))
		err(1, "cannot list the allowed CPUs");
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &allowed) && nth-- == 0)
			pin_to(cpu);
}

static inline long number(const char *text)
{
	char *end;
	long value = strtol(text, &end, 10);

	if (end == text || *end || value < 0)
		errx(2, "'%s' is not a count", text);
	return value;
}

/* Tests wait for this line before they attach. */
static inline void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}
