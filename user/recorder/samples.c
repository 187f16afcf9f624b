#include "recorder/samples.h"

#include <sched.h>
#include <string.h>

#include "recorder/limits.h"
#include "stacks/activity.h"

/* A batch that has waited so long shows that one thread does not keep up. */
#define BEHIND_NS (100 * NS_PER_MS)

/* Starting the threads takes as long as some ten samples do. */
#define MIN_SAMPLES_AHEAD 128
#define MAX_SAMPLES_AHEAD 1024

/* With more, naming and writing the samples is all that is left to wait for. */
#define MAX_WALKING_THREADS 4

/* Both count parts of a backlog. */
#define TRY_THE_SLOWER_ONE_IN 16
#define COST_MEMORY 4

static struct stack trim_if_full(struct samples *samples, struct writer *writer, struct stack stack)
{
	struct extent extent = writer_extent(writer);

	if (stack.count <= 1 || limits_allow_callers(samples->limits, &extent))
		return stack;
	/* Even a warning that has been given costs more than a sample does. */
	if (!samples->warned_of_limit)
		warn_once(
			"there are too many distinct stacks, so from here on only their leaves are "
			"kept; use --every to make shorter recordings");
	samples->warned_of_limit = true;
	return (struct stack){ .frames = stack.frames + stack.count - 1, .count = 1 };
}

/* What the runtime's own state says counts before what the frames do. */
static enum activity activity_of(enum sample_class sample_class, enum activity by_frames)
{
	if (sample_class == CLASS_GC ||
	    (sample_class == CLASS_GC_HELPER && !activity_waits(by_frames)))
		return ACTIVITY_GC;
	return sample_class == CLASS_AWAITS_GIL ? ACTIVITY_GIL : by_frames;
}

static void write_stack(struct samples *samples, struct stages *stages, struct thread *thread,
			const struct sample_record *sample, struct last_sample *last)
{
	struct writer *writer = stages->sink.writer;
	struct stack stack = stacks_resolve(stages->sink.stacks, sample);
	char name[NAME_BYTES + 1] = { 0 };

	last->sample_class = runtimes_classify(stages->runtimes, sample, stack.frames, stack.count);
	last->row.activity =
		activity_of(last->sample_class, find_activity(stages->sink.stacks, stages->runtimes,
							      &stack, sample->state));
	threads_see_name(stages->threads, thread, stages->runtimes, sample);
	memcpy(name, sample->who.name, NAME_BYTES);
	if (sample->wait_place)
		steps_see_wait(stages->steps, sample->wait_place, &stack);
	stack = trim_if_full(samples, writer, stack);
	memcpy(last->name, name, sizeof(last->name));
	last->row.whole = stack.whole && !(sample->flags & SAMPLE_SAME_STACK);
	last->row.stack =
		writer_stack(writer, thread->row.name == thread->own_name ? thread->own_name : name,
			     stack.frames, stack.count, last->row.whole);
}

static void take_sample(struct samples *samples, struct stages *stages,
			const struct sample_record *sample)
{
	int64_t time_ns = (int64_t)sample->header.time_ns;
	struct thread *thread = threads_see(stages->threads, &sample->who, time_ns);
	struct last_sample *last = &thread->last[MIN(sample->state, THREAD_BLOCKED)];

	if (!(sample->flags & SAMPLE_SAME_STACK) || !last->row.stack)
		write_stack(samples, stages, thread, sample, last);
	last->row = (struct sample_row){
		.time_ns = time_ns,
		.round = (int64_t)sample->round,
		.step = NO_STEP,
		.thread = sample->who.serial,
		.cpu = sample->who.cpu,
		.stack = last->row.stack,
		.weight = sample->weight,
		.state = sample->state,
		.link_ns = sample->predecessor_ns
				   ? MAX(time_ns - (int64_t)sample->predecessor_ns, 0)
				   : 0,
		.others_awake = sample->others_awake,
		.dealt = sample->flags & SAMPLE_DEALT,
		.whole = last->row.whole,
		.activity = last->row.activity,
		.waiting = sample->flags & SAMPLE_WAITING || last->sample_class == CLASS_WAITING,
		.holds_gil = last->sample_class == CLASS_HOLDS_GIL,
		.helps =
			last->sample_class == CLASS_HELPER || last->sample_class == CLASS_GC_HELPER,
	};
	writer_sample(stages->sink.writer, &last->row);
	if (sample->state != THREAD_ON_CPU)
		return;
	samples->kept++;
	samples->whole += last->row.whole;
	if (stages->probes)
		probes_follow(stages->probes, sample->who.pid);
}

static int walking_threads(const struct batch *batch)
{
	cpu_set_t cpus;

	if (now_ns() - batch->drained_ns < BEHIND_NS)
		return 1;
	/* It fails only where the CPUs are too many for the set. */
	return sched_getaffinity(0, sizeof(cpus), &cpus)
		       ? MAX_WALKING_THREADS
		       : MIN(CPU_COUNT(&cpus), MAX_WALKING_THREADS);
}

/* Threads pay only for deep stacks, and how deep depends on the machine. So both ways are timed. */
static void take_backlog(struct samples *samples, struct stages *stages,
			 const struct sample_record *const *next, size_t count, int threads)
{
	bool together = (samples->cost_ns[true] <= samples->cost_ns[false]) !=
			(++samples->backlogs % TRY_THE_SLOWER_ONE_IN == 0);
	int64_t start_ns = now_ns(), *cost_ns = &samples->cost_ns[together];

	if (together)
		stacks_walk_ahead(stages->sink.stacks, next, count, threads);
	for (size_t i = 0; i < count; i++)
		take_sample(samples, stages, next[i]);
	stacks_walk_ahead(stages->sink.stacks, NULL, 0, 1);
	*cost_ns += ((now_ns() - start_ns) / (int64_t)MAX(count, 1) - *cost_ns) / COST_MEMORY;
}

void samples_take(struct samples *samples, struct stages *stages, const struct batch *batch)
{
	const struct record_header *record = record_after(batch->records, NULL);
	const struct sample_record *next[MAX_SAMPLES_AHEAD];
	int threads = walking_threads(batch);

	while (record) {
		size_t count = 0;

		for (; record && count < MAX_SAMPLES_AHEAD;
		     record = record_after(batch->records, record))
			if (record->kind == RECORD_SAMPLE)
				next[count++] = (const void *)record;
		if (threads > 1 && count >= MIN_SAMPLES_AHEAD)
			take_backlog(samples, stages, next, count, threads);
		else
			for (size_t i = 0; i < count; i++)
				take_sample(samples, stages, next[i]);
	}
}

void samples_end_thread(struct stages *stages, const struct thread *thread,
			const struct times_record *times)
{
	for (int state = THREAD_RUNNABLE; state <= THREAD_BLOCKED; state++) {
		const struct last_sample *last = &thread->last[state];
		struct sample_row row = last->row;

		/* A thread has one sample at an instant. */
		row.time_ns = (int64_t)times->header.time_ns - state;
		row.link_ns = row.time_ns - last->row.time_ns;
		row.round += row.link_ns / (NS_PER_S / stages->run->frequency_hz);
		row.weight = times->rounds_owed[state == THREAD_BLOCKED];
		if (row.weight && row.stack && row.link_ns > 0 &&
		    g_str_equal(last->name, thread->name))
			writer_sample(stages->sink.writer, &row);
	}
}
