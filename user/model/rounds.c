#include "model/rounds.h"

/* Only a damaged recording has more in one round. They are visited in several goes. */
#define MAX_ROUND_SAMPLES 65536

struct gathering {
	const struct job *job;
	visit_round *visit;
	void *context;
	struct round round;
	GArray *samples;
};

static void hand_over(struct gathering *gathering)
{
	struct round *round = &gathering->round;

	round->samples = (const void *)gathering->samples->data;
	round->count = gathering->samples->len;
	if (round->count)
		gathering->visit(gathering->context, round);
	g_array_set_size(gathering->samples, 0);
}

/* By its time, since a dealt timer that fires late keeps the number of the round before. */
static void gather(void *context, const struct sample *sample)
{
	struct gathering *gathering = context;
	uint32_t host = sample->thread->host;
	const struct run *run = job_run(gathering->job, host);
	int64_t length_ns = round_length_ns(run);
	int64_t number = MAX(sample->row.time_ns - run->origin_ns, 0) / length_ns;

	if (!gathering->samples->len || host != gathering->round.host ||
	    number != gathering->round.number || gathering->samples->len == MAX_ROUND_SAMPLES) {
		hand_over(gathering);
		gathering->round = (struct round){ .host = host,
						   .number = number,
						   .start_ns = run->origin_ns + number * length_ns,
						   .length_ns = length_ns };
	}
	g_array_append_vals(gathering->samples, sample, 1);
}

double rounds_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		   visit_round *visit, void *context)
{
	g_autoptr(GArray) samples = array_of(struct sample);
	struct gathering gathering = {
		.job = job, .visit = visit, .context = context, .samples = samples
	};
	double share = samples_scan(job, selection, stop_ns, gather, &gathering);

	hand_over(&gathering);
	return share;
}
