#include "recorder/samples.h"

#include <string.h>

#include "recorder/limits.h"
#include "stacks/activity.h"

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
	last->row.whole = stack.whole && !(sample->flags & SAMPLE_SAME_STACK);
	last->row.stack =
		writer_stack(writer, thread->row.name == thread->own_name ? thread->own_name : name,
			     stack.frames, stack.count, last->row.whole);
}

void samples_take(struct samples *samples, struct stages *stages,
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
