/*
 * instructions ROUNDS
 *
 * Two workers go through the cases that tests/e2e/instructions.py writes, each of which meets at a
 * barrier. It prints a checksum of all that they computed, and exits with a part of it.
 */
#include "workload.h"

#include <pthread.h>

#define STEP_NS (10 * NS_PER_MS)

/* For the profiler to put its probes into a program that has just started. */
#define START_DELAY_NS (500 * NS_PER_MS)

struct state {
	uint64_t in[8];
	uint64_t out[8];
	uint64_t checksum;
};

extern void (*const cases[])(struct state *state);
pthread_barrier_t barrier;
static long rounds;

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

static void *work(void *state)
{
	mix(state);
	for (long round = 0; round < rounds; round++) {
		for (int i = 0; cases[i]; i++) {
			sleep_ns(STEP_NS);
			cases[i](state);
		}
	}
	return NULL;
}

int main(int argc, char **argv)
{
	static struct state states[2] = { { .checksum = 1 }, { .checksum = 2 } };
	pthread_t other;

	if (argc != 2)
		errx(2, "usage: instructions ROUNDS");
	rounds = number(argv[1]);
	pthread_barrier_init(&barrier, NULL, 2);
	sleep_ns(START_DELAY_NS);
	if (pthread_create(&other, NULL, work, &states[1]))
		errx(1, "cannot start a worker");
	work(&states[0]);
	pthread_join(other, NULL);
	uint64_t checksum = (states[0].checksum ^ states[1].checksum) >> 1;

	printf("checksum %lu\n", checksum);
	return (int)(checksum % 64);
}
