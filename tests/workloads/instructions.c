/*
 * instructions PROBES
 *
 * Two workers go round the cases that tests/e2e/instructions.py writes, each of which meets at a
 * barrier. Every round computes the same. It prints a checksum of the first and how many others
 * differed, and exits with a part of the checksum.
 *
 * An emulator takes its time over placing probes. So it goes on until its own code has had the
 * same probes, at least so many, for a few rounds, and prints when those rounds began.
 */
#include "workload.h"

#include <pthread.h>

#define STEP_NS (20 * NS_PER_MS)
#define SETTLED_ROUNDS 3
#define MAX_ROUNDS 150
#define BREAKPOINT 0xcc

struct state {
	uint64_t in[8];
	uint64_t out[8];
	uint64_t checksum;
};

extern void (*const cases[])(struct state *state);
extern const volatile uint8_t cases_start[], cases_end[];
pthread_barrier_t barrier;
static _Atomic int wrong_rounds;
static _Atomic int last_round = MAX_ROUNDS;
static uint64_t checksums[2];
static long min_probes, settled_ns;

/* The cases call these two with the stack aligned or not. */
__attribute__((force_align_arg_pointer)) void wait_for_team(pthread_barrier_t *team_barrier)
{
	pthread_barrier_wait(team_barrier);
}

__attribute__((force_align_arg_pointer)) void mix(struct state *state)
{
	for (int i = 0; i < 8; i++)
		state->checksum =
			(state->checksum ^ state->in[i] ^ state->out[i] << 1) * 0x100000001b3;
	for (int i = 0; i < 8; i++) {
		state->checksum = (state->checksum ^ state->checksum >> 29) * 0x9e3779b97f4a7c15;
		state->in[i] = state->checksum & 0x3fffffff3fffffff; /* no NaN, as either type */
	}
}

/* A few addresses hold that byte too. */
static int count_breakpoints(void)
{
	int count = 0;

	for (const volatile uint8_t *at = cases_start; at < cases_end; at++)
		count += *at == BREAKPOINT;
	return count;
}

/* The other worker reads `last_round` only after this round's barriers. */
static void watch_probes(int round)
{
	static int last_count, since_round;
	int count = count_breakpoints();

	if (count != last_count || count < min_probes) {
		since_round = round;
		settled_ns = clock_ns(CLOCK_MONOTONIC);
	}
	last_count = count;
	if (round - since_round == SETTLED_ROUNDS - 1)
		last_round = round;
}

static void *work(void *checksum)
{
	for (int round = 0; round <= last_round; round++) {
		struct state state = { .checksum = 1 + ((uint64_t *)checksum - checksums) };

		if (checksum == checksums)
			watch_probes(round);
		mix(&state);
		for (int i = 0; cases[i]; i++) {
			sleep_ns(STEP_NS);
			cases[i](&state);
		}
		if (round == 0)
			*(uint64_t *)checksum = state.checksum;
		wrong_rounds += state.checksum != *(uint64_t *)checksum;
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 2)
		errx(2, "usage: instructions PROBES");
	min_probes = number(argv[1]);
	pthread_barrier_init(&barrier, NULL, 2);
	if (pthread_create(&other, NULL, work, &checksums[1]))
		errx(1, "cannot start a worker");
	work(&checksums[0]);
	pthread_join(other, NULL);
	uint64_t checksum = (checksums[0] ^ checksums[1]) >> 1;

	printf("checksum %lu\nwrong_rounds %d\nsettled_ns %ld\n", checksum, wrong_rounds,
	       settled_ns);
	return (int)(checksum % 64);
}
