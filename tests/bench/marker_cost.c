/* What each marker costs while nobody listens: the best of many runs, with the loop's own cost. */
#include <cprof.h>
#include <stdio.h>
#include <time.h>

#define CALLS 10000000
#define RUNS 15

static double clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

#define LOOP(function, call)                                                                       \
	static __attribute__((noinline)) void function(void)                                       \
	{                                                                                          \
		for (int i = 0; i < CALLS; i++) {                                                  \
			call;                                                                      \
			__asm__ volatile("");                                                      \
		}                                                                                  \
	}

LOOP(nothing, (void)i)
LOOP(step, cprof_step(i))
LOOP(arrive, cprof_arrive())
LOOP(fragment_begin, cprof_fragment_begin("fwd", 1, i))
LOOP(fragment_end, cprof_fragment_end())
LOOP(gauge, cprof_gauge("prefetched_bytes", "train", i))

static void measure(const char *name, void (*loop)(void))
{
	double best_ns = 0;

	for (int run = 0; run < RUNS; run++) {
		double start_ns = clock_ns();

		loop();
		double took_ns = clock_ns() - start_ns;

		if (!run || took_ns < best_ns)
			best_ns = took_ns;
	}
	printf("%-22s %.2f ns\n", name, best_ns / CALLS);
}

int main(void)
{
	measure("empty loop", nothing);
	measure("cprof_step", step);
	measure("cprof_arrive", arrive);
	measure("cprof_fragment_begin", fragment_begin);
	measure("cprof_fragment_end", fragment_end);
	measure("cprof_gauge", gauge);
	return 0;
}
