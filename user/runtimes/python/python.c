#include "runtimes/python/python.h"

#include "base/text.h"
#include "runtimes/python/binary.h"
#include "runtimes/python/merge.h"
#include "sources/bpf/programs.h"
#include "sources/bpf/source.h"

struct python {
	struct python_codes *codes;
	struct programs *programs; /* or NULL */
	bool lines;
};

static void *create(const struct runtime_options *options)
{
	struct python *python = g_new(struct python, 1);

	*python = (struct python){
		.codes = python_codes_create(),
		.programs = options->capture ? bpf_source_programs(options->capture) : NULL,
		.lines = options->lines,
	};
	return python;
}

static void destroy(void *python)
{
	python_codes_destroy(((struct python *)python)->codes);
	g_free(python);
}

static bool find_walker(void *state, const struct runtime_file *file, struct walker *walker)
{
	struct python *python = state;

	if (!python_binary_read(file, &walker->python))
		return false;
	walker->kind = WALKER_PYTHON;
	walker->python.lines = python->lines;
	python_codes_add_interpreter(python->codes, file->path);
	return true;
}

static void see_batch(void *state, const struct batch *batch)
{
	struct python *python = state;
	uint32_t generation = python_codes_age(python->codes);

	if (python->programs)
		python->programs->controls->python_generation = generation;
	for (const struct record_header *record = NULL;
	     (record = record_after(batch->records, record));)
		if (record->kind == RECORD_PYTHON_CODE)
			python_codes_add(python->codes, (const void *)record);
}

static enum merge_result merge(void *state, const struct sample_record *sample,
			       const struct native_stack *stack)
{
	struct python *python = state;

	if (!sample->script_frames || sample->flags & SAMPLE_V8_FRAMES)
		return MERGE_NONE;
	return python_merge(python->codes, sample, stack->frames, stack->sps) ? MERGE_WHOLE
									      : MERGE_CUT;
}

/* With no GIL, the collector stops the threads that run Python, but not those in other code. */
static bool runs_python(struct frame *const *frames, size_t count)
{
	while (count && (frames[count - 1]->kind == FRAME_KERNEL ||
			 name_matches(frames[count - 1]->module ?: "", "libc.so* ld-musl*")))
		count--;
	return count && frames[count - 1]->kind == FRAME_PYTHON;
}

static enum sample_class classify(G_GNUC_UNUSED void *state, const struct sample_record *sample,
				  struct frame *const *frames, size_t count)
{
	bool holds = sample->flags & SAMPLE_HOLDS_GIL;

	if (sample->flags & SAMPLE_AWAITS_GIL)
		return CLASS_AWAITS_GIL;
	if (sample->flags & SAMPLE_COLLECTS &&
	    (holds || (sample->state != THREAD_BLOCKED && runs_python(frames, count))))
		return CLASS_GC;
	return holds ? CLASS_HOLDS_GIL : CLASS_UNKNOWN;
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
	.find_walker = find_walker,
	.libraries = "libpython* python*",
	.classify = classify,
	.see_batch = see_batch,
	.merge = merge,
};
