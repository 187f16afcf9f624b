/* Prints how often a worker 10% slow is found, and how often a healthy job gets a straggler. */
#include <stdio.h>

#include "../unit/ring.h"
#include "../unit/trial.h"

static const char *const noise_names[NOISE_COUNT] = { "independent", "rotating", "drifting",
						      "heavy tails", "memory 200" };

static int trials = 1000, steps = 400, max_workers = 256, seed = 1, first_noise;
static gboolean rings;

static void print_row(enum noise noise, int workers)
{
	struct madeup job = { seed, workers, steps, .noise = noise };
	struct trial_counts healthy = run_trials(&job, trials);

	job.faults[0] = (struct fault){ .size = 0.10, .who = 1 };
	struct trial_counts faulty = run_trials(&job, trials);
	double percent = 100.0 / trials;

	printf("%-12s %7d %7.1f%% %14.1f%% %12.1f%% %15.1f%%\n", noise_names[noise], workers,
	       faulty.found * percent, faulty.false_alarms * percent,
	       healthy.false_alarms * percent, healthy.t_test_alarms * percent);
	fflush(stdout);
}

static void print_rings(void)
{
	printf("%d jobs a cell: how often the rank where the delay began is named\n", trials);
	printf("%5s %14s %12s %14s %12s\n", "ranks", "ring, steady", "ring, rare", "grid, steady",
	       "grid, rare");
	for (int ranks = 4; ranks <= MAX(max_workers, 4); ranks *= 4) {
		printf("%5d", ranks);
		for (enum topology topology = TOPOLOGY_RING; topology <= TOPOLOGY_GRID;
		     topology++) {
			struct ring job = { seed, topology, ranks, .delay = 0.3 };

			printf(" %13.1f%%", 100.0 * count_named_origins(job, trials) / trials);
			job.delay = 6;
			job.every = 15;
			printf(" %11.1f%%", 100.0 * count_named_origins(job, trials) / trials);
		}
		printf("\n");
		fflush(stdout);
	}
}

int main(int argc, char **argv)
{
	const GOptionEntry entries[] = {
		{ "trials", 0, 0, G_OPTION_ARG_INT, &trials, "Jobs for each figure", "N" },
		{ "steps", 0, 0, G_OPTION_ARG_INT, &steps, "Steps in a job", "N" },
		{ "max-workers", 0, 0, G_OPTION_ARG_INT, &max_workers, "The largest job", "N" },
		{ "seed", 0, 0, G_OPTION_ARG_INT, &seed, "Of the first job", "N" },
		{ "first-noise", 0, 0, G_OPTION_ARG_INT, &first_noise, "Skip so many kinds", "N" },
		{ "rings", 0, 0, G_OPTION_ARG_NONE, &rings, "Delays among neighbours instead",
		  NULL },
		{ 0 },
	};
	static const int sizes[] = { 2, 4, 8, 32, 256 };
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	g_autoptr(GError) error = NULL;

	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error) || trials < 1 || steps < 1) {
		fprintf(stderr, "%s; see --help\n", error ? error->message : "a count is below 1");
		return 2;
	}
	if (rings) {
		print_rings();
		return 0;
	}
	printf("%d healthy and %d faulty jobs a row, of %d steps each\n", trials, trials, steps);
	printf("%-12s %7s %8s %15s %13s %16s\n", "noise", "workers", "found", "another named",
	       "false alarms", "by plain t-test");
	for (size_t i = 0; i < G_N_ELEMENTS(sizes) && sizes[i] <= max_workers; i++)
		for (enum noise noise = MAX(first_noise, 0); noise < NOISE_COUNT; noise++)
			print_row(noise, sizes[i]);
	return 0;
}
