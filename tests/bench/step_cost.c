/* step_cost FILE: what it takes to store a short step of two workers, with its share of commits. */
#include <stdio.h>
#include <stdlib.h>

#include "recording/writer.h"

#define STEPS 50000
#define STEP_NS (200 * NS_PER_US)
#define STEPS_PER_SAMPLE 25
#define STEPS_PER_COMMIT 2500
#define ROUNDS 9
#define START_NS (10000 * NS_PER_S)

static void write_step(struct writer *writer, uint32_t site, int64_t number, int64_t start_ns)
{
	struct step_row step = {
		.number = number, .site = site, .start_ns = start_ns, .end_ns = start_ns + STEP_NS
	};
	struct share_row shares[2];

	for (uint32_t i = 0; i < G_N_ELEMENTS(shares); i++) {
		int64_t wait_ns = 1000 + number * (7919 + i) % 9000;

		shares[i] = (struct share_row){ .thread = i + 1,
						.cpu = i,
						.arrive_ns = step.end_ns - wait_ns,
						.wait_ns = wait_ns,
						.part_ns = { [PART_RUNNING] = STEP_NS - wait_ns } };
	}
	writer_step(writer, &step, shares, G_N_ELEMENTS(shares));
	writer_label_samples(writer, &step);
}

/* The CPU time for a recording with samples, and with steps or without. */
static int64_t record(const char *path, bool with_steps)
{
	struct run run = { .id = "",
			   .frequency_hz = 99,
			   .start_ns = START_NS,
			   .origin_ns = START_NS,
			   .window_ns = 100 * NS_PER_MS };
	struct writer *writer = writer_create(path, &run, NULL);

	if (!writer)
		exit(EXIT_FAILURE);
	uint32_t site = writer_site(writer, &(struct site_row){ .name = "solve" });
	int64_t before_ns = own_cpu_ns();

	for (int64_t number = 0; number < STEPS; number++) {
		int64_t time_ns = START_NS + number * STEP_NS;

		if (number % STEPS_PER_SAMPLE == 0)
			writer_sample(writer, &(struct sample_row){
						      .time_ns = time_ns + number * 7919 % STEP_NS,
						      .step = NO_STEP,
						      .thread = 1,
						      .stack = 1,
						      .weight = 1 });
		if (with_steps)
			write_step(writer, site, number, time_ns);
		if ((number + 1) % STEPS_PER_COMMIT == 0 && !writer_commit(writer, time_ns, NULL))
			exit(EXIT_FAILURE);
	}
	int64_t cost_ns = own_cpu_ns() - before_ns;

	writer_destroy(writer);
	return cost_ns;
}

int main(int argc, char **argv)
{
	for (int round = 0; argc == 2 && round < ROUNDS; round++) {
		int64_t without_ns = record(argv[1], false);

		printf("%" PRId64 " ns a step\n", (record(argv[1], true) - without_ns) / STEPS);
	}
	return argc == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
