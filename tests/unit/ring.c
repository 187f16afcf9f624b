#include "ring.h"

#include <glib/gstdio.h>
#include <math.h>

#include "report/diagnose.h"
#include "steps/steps.h"

#define WORK_NS (5 * NS_PER_MS)
#define PACKING_NS (5 * NS_PER_US)
#define LATENCY_NS (2 * NS_PER_US)
#define JITTER 0.05 /* the most, either way */
#define START_NS NS_PER_S

/* Above any real one, so that nothing is read from /proc. */
#define FIRST_PID (1U << 24)
#define JOB 7
#define RETURN_ADDRESS 0x401234

/* A mark, in less room. */
struct event {
	int64_t time_ns;
	uint32_t rank;
	bool departs;
};

struct play {
	struct ring options;
	GRand *random;
	GArray *events;
	int64_t *arrivals_ns, *departures_ns;
	int64_t lost_ns;
};

static int neighbour_of(const struct ring *options, int rank, int side)
{
	int count = options->ranks, width = 1 << (g_bit_storage(count) - 1) / 2;
	int step = side % 2 ? 1 : -1;

	if (options->topology == TOPOLOGY_NONE)
		return rank;
	if (options->topology == TOPOLOGY_RING)
		return (rank + step + count) % count;
	if (side >= 2)
		return rank + step * width >= 0 && rank + step * width < count ? rank + step * width
									       : rank;
	return rank % width + step >= 0 && rank % width + step < width ? rank + step : rank;
}

/* One call in each rank, which waits for its neighbours on those sides. */
static void exchange(struct play *play, int first_side, int end_side)
{
	for (int rank = 0; rank < play->options.ranks; rank++) {
		int64_t until_ns = play->arrivals_ns[rank];

		for (int side = first_side; side < end_side; side++)
			until_ns = MAX(until_ns,
				       play->arrivals_ns[neighbour_of(&play->options, rank, side)]);
		play->departures_ns[rank] = until_ns + LATENCY_NS;
		struct event both[] = {
			{ .time_ns = play->arrivals_ns[rank], .rank = rank },
			{ .time_ns = play->departures_ns[rank], .rank = rank, .departs = true },
		};

		g_array_append_vals(play->events, both, G_N_ELEMENTS(both));
	}
}

static void play_turn(struct play *play, int turn)
{
	const struct ring *options = &play->options;
	int sides = options->topology == TOPOLOGY_GRID ? 4 : 2;
	int per_call = options->by_side ? 1 : sides;
	bool strikes = !options->every || turn % options->every == options->every / 2;

	for (int side = 0; side < sides; side += per_call) {
		for (int rank = 0; rank < options->ranks; rank++) {
			double work = 1 + g_rand_double_range(play->random, -JITTER, JITTER) +
				      (strikes && rank == options->origin ? options->delay : 0);

			play->arrivals_ns[rank] = play->departures_ns[rank] +
						  (side ? PACKING_NS : (int64_t)(work * WORK_NS));
		}
		exchange(play, side, side + per_call);
	}
	if (options->lost_at && turn == options->lost_at)
		play->lost_ns = play->departures_ns[0] + WORK_NS / 2;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time_ns, ((const struct event *)b)->time_ns);
}

static void send_marks(const struct play *play, struct sink *sink)
{
	struct steps *steps = steps_create(sink, &(struct steps_options){ .name = "cprof_step" });

	array_each(struct event, event, play->events)
		steps_add(steps, &(struct mark_record){
					 .header.time_ns = event->time_ns,
					 .who = { .serial = event->rank + 1,
						  .pid = FIRST_PID + event->rank,
						  .cpu = event->rank },
					 .kind = event->departs ? MARK_DEPART : MARK_MPI_EXCHANGE,
					 .generation = 1 + (play->lost_ns &&
							    event->time_ns > play->lost_ns),
					 .address = RETURN_ADDRESS,
					 .key = { JOB },
					 .total_ns = { [PART_RUNNING] = event->time_ns } });
	steps_finish(steps);
	steps_destroy(steps);
}

static void record(const struct play *play, const char *path)
{
	struct run run = { .id = "ring",
			   .host = "node",
			   .target = "solver",
			   .step_option = "auto",
			   .frequency_hz = 99,
			   .cpus = play->options.ranks,
			   .start_ns = START_NS,
			   .origin_ns = START_NS,
			   .window_ns = 100 * NS_PER_MS };
	struct processes *processes = processes_create();
	struct sink sink = { .writer = writer_create(path, &run, NULL),
			     .stacks = stacks_create(processes, &(struct stacks_options){ 0 }) };

	for (int rank = 0; rank < play->options.ranks; rank++) {
		g_autofree char *text = g_strdup_printf("%d", rank);

		writer_thread(sink.writer, &(struct thread_row){ .id = rank + 1,
								 .pid = FIRST_PID + rank,
								 .tid = FIRST_PID + rank,
								 .name = "solver",
								 .start_ns = START_NS,
								 .rank = text });
	}
	send_marks(play, &sink);
	writer_count(sink.writer, START_NS, COUNTER_STEPS_LEFT_OUT, sink.steps_left_out);
	writer_finish(sink.writer,
		      g_array_index(play->events, struct event, play->events->len - 1).time_ns,
		      NULL);
	stacks_destroy(sink.stacks);
	processes_destroy(processes);
	writer_destroy(sink.writer);
}

struct diagnosis *diagnose_ring(const struct ring *options)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(options->seed);
	g_autoptr(GArray) events = array_of(struct event);
	g_autofree int64_t *times_ns = g_new(int64_t, 2 * (size_t)options->ranks);
	g_autofree char *folder = g_dir_make_tmp("cprof-ring-XXXXXX", NULL);
	g_autofree char *path = g_build_filename(folder, "ring.cprof", NULL);
	struct play play = { .options = *options,
			     .random = random,
			     .events = events,
			     .arrivals_ns = times_ns,
			     .departures_ns = times_ns + options->ranks };
	g_autoptr(GError) error = NULL;

	for (int rank = 0; rank < options->ranks; rank++)
		play.departures_ns[rank] = START_NS;
	for (int turn = 0; turn < (options->turns ?: 120); turn++)
		play_turn(&play, turn);
	g_array_sort(events, by_time);
	record(&play, path);
	struct job *job = job_open((const char *[]){ path, NULL }, &error);

	g_assert_no_error(error);
	struct diagnosis *diagnosis = diagnose(job, &(struct diagnose_options){ 0 }, &error);

	g_assert_no_error(error);
	job_close(job);
	g_remove(path);
	g_rmdir(folder);
	return diagnosis;
}

int count_named_origins(struct ring options, int trials)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(options.seed);
	int named = 0;

	for (int i = 0; i < trials; i++, options.seed++) {
		options.origin = g_rand_int_range(random, 0, options.ranks);
		g_autoptr(diagnosis_t) diagnosis = diagnose_ring(&options);

		named += diagnosis->findings->len &&
			 g_array_index(diagnosis->findings, struct finding, 0).place.rank ==
				 options.origin;
	}
	return named;
}
