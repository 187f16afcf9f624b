#include "runtimes/python/python.h"

#include "runtimes/python/finder.h"
#include "runtimes/python/merge.h"
#include "sources/bpf/source.h"

struct python {
	struct python_codes *codes;
	struct python_finder *finder;
};

static void *create(const struct runtime_options *options)
{
	struct programs *programs = options->capture ? bpf_source_programs(options->capture) : NULL;

	if (!programs)
		return NULL;
	struct python *python = g_new(struct python, 1);

	python->codes = python_codes_create();
	python->finder =
		python_finder_create(programs, options->processes, python->codes, options->lines);
	return python;
}

static void destroy(void *state)
{
	struct python *python = state;

	python_finder_destroy(python->finder);
	python_codes_destroy(python->codes);
	g_free(python);
}

static void see_process(void *python, uint32_t pid)
{
	python_finder_search(((struct python *)python)->finder, pid);
}

static void see_batch(void *python, const struct batch *batch)
{
	python_finder_take(((struct python *)python)->finder, batch);
}

static enum merge_result merge(void *state, const struct sample_record *sample,
			       const struct native_stack *stack)
{
	struct python *python = state;

	if (!sample->python_frames)
		return MERGE_NONE;
	return python_merge(python->codes, sample, stack->frames, stack->sps) ? MERGE_WHOLE
									      : MERGE_CUT;
}

/* Python builds all its waits from locks, so only the caller tells a queue from a lock. */
static const struct frame_rule frame_rules[] = {
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_LOCK,
	  .kinds = KIND(FRAME_PYTHON),
	  .files = "synchronize.py",
	  .names = "SemLock.__enter__ __enter__" },
	{ .role = ROLE_MAY_WAIT,
	  .activity = ACTIVITY_WAITING,
	  .kinds = KIND(FRAME_PYTHON),
	  .files = "threading.py queue.py queues.py synchronize.py pool.py popen_fork.py thread.py",
	  .names = "*wait *wait_for *join *get *put *acquire *poll *_wait_for_tstate_lock "
		   "*_shutdown "
		   "*next _worker" },
	{ .role = ROLE_PASSES, .kinds = KIND(FRAME_PYTHON), .files = "connection.py selectors.py" },
	{ .role = ROLE_OWN_LOCKS, .kinds = KIND(FRAME_PYTHON), .names = "*" },
	{ .role = ROLE_MAY_WAIT, .activity = ACTIVITY_WAITING, .files = "_queue.cpython*" },
	{ .role = ROLE_PASSES, .files = "select.cpython* _multiprocessing.cpython*" },
	{ 0 },
};

const struct runtime python_runtime = {
	.frame_rules = frame_rules,
	.create = create,
	.destroy = destroy,
	.see_process = see_process,
	.see_batch = see_batch,
	.merge = merge,
};
