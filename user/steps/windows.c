#include "steps/windows.h"

struct spreader {
	struct sink *sink;
	const struct run *run;
	const struct times_record *times;
	int64_t number;
	struct share_row share;
};

static void flush(struct spreader *spreader)
{
	struct share_row *share = &spreader->share;

	if (share->part_ns[PART_PREEMPTED])
		share->preempted_by =
			sink_other_task(spreader->sink, &spreader->times->preempted_by);
	/* What belongs to an earlier recording, which is closed by now, goes into our first window.
	 */
	if (sum_of_parts(share->part_ns))
		writer_window(
			spreader->sink->writer,
			MAX(spreader->number, window_at(spreader->run, spreader->run->start_ns)),
			share);
	*share = (struct share_row){ .thread = spreader->times->who.serial,
				     .cpu = spreader->times->who.cpu };
}

/* Makes the window that holds `time_ns` the present one, and returns its end. */
static int64_t move_to(struct spreader *spreader, int64_t time_ns)
{
	const struct run *run = spreader->run;
	int64_t number = window_at(run, time_ns);

	if (number != spreader->number)
		flush(spreader);
	spreader->number = number;
	return run->origin_ns + (number + 1) * run->window_ns;
}

/* The parts pass evenly from `from_ns` to `to_ns`. Only what comes after `cut_ns` is written. */
static void spread(struct spreader *spreader, const int64_t *part_ns, int64_t from_ns,
		   int64_t to_ns, int64_t cut_ns)
{
	for (int64_t at_ns = MAX(from_ns, cut_ns), next_ns; at_ns < to_ns; at_ns = next_ns) {
		next_ns = move_to(spreader, at_ns);
		next_ns = MIN(next_ns, to_ns);
		double share = (double)(next_ns - at_ns) / (double)(to_ns - from_ns);

		for (int part = 0; part < PART_COUNT; part++)
			spreader->share.part_ns[part] += (int64_t)(share * (double)part_ns[part]);
	}
}

static void add_input(struct sink *sink, struct input_totals *written,
		      const struct times_record *times)
{
	const struct input_totals *input = &times->input;

	if (input->waits <= written->waits)
		return;
	struct input_row row = { (int64_t)times->header.time_ns,
				 times->who.serial,
				 (int64_t)(input->blocked_ns - written->blocked_ns),
				 (int64_t)(input->waits - written->waits),
				 (int64_t)(input->bytes - written->bytes),
				 sink_other_task(sink, &input->feeder),
				 input->fed_by_parent };

	writer_add(sink->writer, input, &row);
	*written = *input;
}

void windows_add(struct sink *sink, const struct run *run, struct times_written *written,
		 const struct times_record *times)
{
	struct spreader spreader = { sink, run, times, .number = -1 };
	int64_t since_ns = (int64_t)times->since_ns, end_ns = (int64_t)times->header.time_ns;
	int64_t awake_ns[PART_COUNT];

	/* No window ended between the last record and the stretch, or there would be one more. */
	move_to(&spreader, since_ns);
	for (int part = 0; part < PART_COUNT; part++) {
		int64_t settled_ns = (int64_t)times->settled_ns[part];

		if (since_ns >= written->until_ns)
			spreader.share.part_ns[part] =
				MAX(settled_ns - written->written_ns[part], 0);
		awake_ns[part] = part == PART_BLOCKED ? 0 : (int64_t)times->stretch_ns[part];
		written->written_ns[part] = settled_ns + (int64_t)times->stretch_ns[part];
	}
	/* A stretch's blocked time comes first. It is written only to the windows at its two ends.
	 */
	int64_t cut_ns = MAX(written->until_ns, run->start_ns - run->window_ns);
	int64_t woken_ns = since_ns + (int64_t)times->stretch_ns[PART_BLOCKED];
	int64_t from_ns = MAX(since_ns, cut_ns);

	if (from_ns < woken_ns) {
		int64_t first_end_ns = move_to(&spreader, from_ns);

		if (sum_of_parts(spreader.share.part_ns) || woken_ns <= first_end_ns)
			spreader.share.part_ns[PART_BLOCKED] +=
				MIN(woken_ns, first_end_ns) - from_ns;
		if (woken_ns > first_end_ns && woken_ns < end_ns) {
			int64_t last_start_ns = move_to(&spreader, woken_ns) - run->window_ns;

			spreader.share.part_ns[PART_BLOCKED] += woken_ns - last_start_ns;
		}
	}
	spread(&spreader, awake_ns, woken_ns, end_ns, cut_ns);
	flush(&spreader);
	written->until_ns = end_ns;
	add_input(sink, &written->input, times);
}
