#include "madeup_bursts.h"

#include <math.h>

/* The kernel notices steal at its next tick or switch. Until then it passes for running time. */
#define TICK_NS (4 * NS_PER_MS)

struct burst {
	int64_t start_ns, end_ns;
};

struct burst_source {
	struct bursts options;
	GRand *random;
	struct burst latest[]; /* by CPU */
};

struct burst_source *burst_source_create(const struct madeup *options)
{
	struct burst_source *source =
		g_malloc0(sizeof(*source) + options->workers * sizeof(struct burst));

	source->options = options->bursts;
	source->random = g_rand_new_with_seed_array((guint32[]){ options->seed, 1 }, 2);
	return source;
}

void burst_source_destroy(struct burst_source *source)
{
	g_rand_free(source->random);
	g_free(source);
}

static int64_t draw_length_ns(struct burst_source *source, double mean_ns)
{
	return 1 + (int64_t)(-mean_ns * log(1 - g_rand_double(source->random)));
}

/* The burst that is under way at `time_ns`, or else the next. Time only moves forward. */
static struct burst burst_from(struct burst_source *source, uint32_t cpu, int64_t time_ns)
{
	struct burst *burst = &source->latest[cpu];
	double mean_ns = (double)source->options.mean_ns;
	double gap_ns = mean_ns / source->options.share - mean_ns;

	while (burst->end_ns <= time_ns) {
		burst->start_ns = burst->end_ns + draw_length_ns(source, gap_ns);
		burst->end_ns = burst->start_ns + draw_length_ns(source, mean_ns);
	}
	return *burst;
}

/* Returns when the running ends, and the part of its delay that came after the last tick. */
static int64_t delay_running(struct burst_source *source, int64_t start_ns, struct share_row *share,
			     int64_t *since_tick_ns)
{
	int64_t end_ns = start_ns + share->part_ns[PART_RUNNING], tick = -1;

	for (struct burst burst = burst_from(source, share->cpu, start_ns); burst.start_ns < end_ns;
	     burst = burst_from(source, share->cpu, burst.end_ns)) {
		int64_t taken_ns = burst.end_ns - MAX(burst.start_ns, start_ns);

		share->part_ns[source->options.part] += taken_ns;
		end_ns += taken_ns;
		if (burst.start_ns <= start_ns)
			continue; /* it got away late, which the barrier's return shows */
		*since_tick_ns = taken_ns + (burst.start_ns / TICK_NS == tick ? *since_tick_ns : 0);
		tick = burst.start_ns / TICK_NS;
	}
	if (end_ns / TICK_NS != tick)
		*since_tick_ns = 0;
	return end_ns;
}

void burst_source_delay(struct burst_source *source, int64_t start_ns, struct share_row *share)
{
	const struct bursts *options = &source->options;
	bool steal = options->part == PART_STEAL;
	int64_t since_tick_ns = 0;

	if (options->share <= 0 || (options->one_cpu && (int)share->cpu != options->cpu))
		return;
	int64_t end_ns = delay_running(source, start_ns, share, &since_tick_ns);

	if (share->part_ns[PART_BLOCKED]) {
		int64_t due_ns = end_ns + share->part_ns[PART_BLOCKED];
		struct burst burst = burst_from(source, share->cpu, due_ns);

		/* A timer cannot fire on a CPU that the hypervisor holds: the sleep is longer. */
		if (burst.start_ns <= due_ns)
			share->part_ns[steal ? PART_BLOCKED : options->part] +=
				burst.end_ns - due_ns;
	} else if (steal) {
		share->part_ns[PART_STEAL] -= since_tick_ns;
		share->part_ns[PART_RUNNING] += since_tick_ns;
	}
}
