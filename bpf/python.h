/*
 * Walks a thread's Python frames, which are on the heap and so not in the copy of its stack.
 * user/runtimes/python says where each interpreter is. Nothing read here is trusted: a thread's
 * state must bear the thread's id, and each frame must lead to a code object.
 */
#pragma once

#include "python_code.h"
#include "target.h"

#define MAX_PYTHON_THREADS 4096

/* pthread_self() is the thread pointer on x86-64, and a little below it on arm64. */
#define MAX_THREAD_BLOCK_BYTES 4096

/* Where each thread's state was last found. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u64);
} python_thread_states __weak SEC(".maps");

/* Starts the walk at `thread_state`, if that is this thread's and is running Python. */
static __always_inline bool enter_thread_state(const struct python_reader *reader, bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;
	__u64 id = peek(reader, walk->thread_state + layout->thread_id, remote);

	if (!id || walk->thread_pointer - id >= MAX_THREAD_BLOCK_BYTES)
		return false;
	walk->cframe = peek(reader, walk->thread_state + layout->thread_cframe, remote);
	walk->frame = peek(reader,
			   layout->thread_frame ? walk->thread_state + layout->thread_frame
						: walk->cframe + layout->cframe_frame,
			   remote);
	return walk->frame != 0;
}

/*
 * Tries the remembered state, and then those of every interpreter. The interpreter's own record
 * of the current one is of no use: it is cleared whenever the GIL is released.
 */
static __always_inline long try_thread_state(__u32 index, struct python_reader *reader, bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;

	if (enter_thread_state(reader, remote))
		return 1;
	walk->thread_state =
		index ? peek(reader, walk->thread_state + layout->thread_next, remote) : 0;
	if (walk->thread_state)
		return 0;
	__u64 interpreter = walk->next_interpreter;

	if (!interpreter)
		return 1;
	walk->thread_state = peek(reader, interpreter + layout->interpreter_threads, remote);
	walk->next_interpreter = peek(reader, interpreter + layout->interpreter_next, remote);
	return 0;
}

/* Notes that the last frame was called by the native frame that holds `address`. */
static __always_inline void mark_entry(struct python_walk *walk, __u64 address)
{
	__u64 last = walk->count - 1;
	__u64 height = address > walk->sp ? address - walk->sp : 1;

	barrier_var(last);
	if (last < MAX_SCRIPT_FRAMES && !walk->frames[last].entry_height)
		walk->frames[last].entry_height = LESSER(height, (__u32)-1);
}

static __always_inline bool add_python_frame(const struct python_reader *reader, bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;
	__u64 code = field(&walk->frame_object, layout->frame_code) & ~PYTHON_REFERENCE_FLAGS;

	if (!code || (code != walk->last_code && !identify_code(reader, code, remote)))
		return false;
	__u64 id = walk->code.id;
	__u64 instruction = field(&walk->frame_object, layout->frame_instruction);
	__u64 at = walk->count;

	barrier_var(at);
	if (at >= MAX_SCRIPT_FRAMES)
		return false;
	if (layout->code_instructions) /* 3.10 keeps an index, and later versions a pointer */
		instruction = (instruction - code - layout->code_instructions) / 2;
	walk->frames[at] = (struct script_frame){ id, 0, instruction };
	walk->count += id != 0;
	return true;
}

static __always_inline long step_python(struct python_reader *reader, bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;

	read_object(reader, &walk->frame_object, walk->frame, remote);
	__u8 entry = field(&walk->frame_object, layout->frame_entry);

	if (walk->interpreter.minor_version >= 12 && entry >= OWNED_BY_NATIVE_CODE) {
		mark_entry(walk, walk->frame);
	} else {
		if (!add_python_frame(reader, remote))
			return 1;
		__u32 version = walk->interpreter.minor_version;

		if (version == 10 || (version == 11 && entry)) {
			mark_entry(walk, walk->cframe);
			walk->cframe = peek(reader, walk->cframe + layout->cframe_previous, remote);
		}
	}
	walk->frame = field(&walk->frame_object, layout->frame_previous);
	return !walk->frame;
}

static long try_own_thread_state(__u32 index, struct python_reader *reader)
{
	return try_thread_state(index, reader, false);
}

static long try_remote_thread_state(__u32 index, struct python_reader *reader)
{
	return try_thread_state(index, reader, true);
}

static long step_own_python(__u32 index, struct python_reader *reader)
{
	return step_python(reader, false);
}

static long step_remote_python(__u32 index, struct python_reader *reader)
{
	return step_python(reader, true);
}

/*
 * A stripped interpreter has no names for its collector or its lock, so its state tells. A thread
 * that waits for the GIL, or hands it on, is in a system call on an address within it.
 */
static __always_inline __u32 python_state(const struct python_reader *reader,
					  const struct sample_record *record, bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;
	__u64 interpreter = peek(reader, walk->thread_state + THREAD_INTERPRETER, remote);
	__u32 collects = (__u32)peek(reader, interpreter + layout->interpreter_collecting, remote)
				 ? SAMPLE_COLLECTS
				 : 0;
	__u64 gil = walk->interpreter.runtime + layout->runtime_gil;

	if (layout->interpreter_gil)
		gil = peek(reader, interpreter + layout->interpreter_gil, remote);
	else if (!layout->runtime_gil)
		return collects;
	if (record->kernel_frames && record->registers[REGISTER_ARGUMENT] - gil < GIL_BYTES)
		return SAMPLE_AWAITS_GIL;
	read_user(&walk->gil, sizeof(walk->gil), gil, reader->task, remote);
	return walk->gil.locked && walk->gil.last_holder == walk->thread_state
		       ? SAMPLE_HOLDS_GIL | collects
		       : 0;
}

/* Leaves the frames in `walk`, and their number in `record`. */
static __always_inline void walk_python(struct python_walk *walk, const struct walker *walker,
					struct sample_record *record, struct task_struct *task,
					bool remote)
{
	struct python_reader reader = { walk, task };
	__u64 code_start = walker->code_start ?: task->mm->start_code;

	walk->interpreter = walker->python;
	walk->interpreter.runtime += code_start;
	walk->interpreter.code_type += code_start;
	__u64 *remembered = bpf_task_storage_get(&python_thread_states, task, 0,
						 BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!remembered)
		return;
	walk->thread_state = *remembered;
	walk->thread_pointer = thread_pointer(task);
	walk->next_interpreter = peek(
		&reader, walk->interpreter.runtime + walk->interpreter.layout.runtime_interpreters,
		remote);
	walk->frame = walk->count = 0;
	bpf_loop(MAX_PYTHON_THREADS, remote ? try_remote_thread_state : try_own_thread_state,
		 &reader, 0);
	if (!walk->frame)
		return;
	*remembered = walk->thread_state;
	walk->sp = record->registers[REGISTER_SP];
	walk->last_code = walk->last_file = 0;
	walk->frame_object.bytes = walk->interpreter.layout.frame_bytes;
	walk->code_object.bytes = walk->interpreter.layout.code_bytes;
	/* Rings are drained one after another, so each needs the names for its own samples. */
	walk->seed = mix(mix(record->start_stack, controls.python_generation), ring_index(remote));
	/* Each frame may come with an entry's mark and a trampoline. */
	bpf_loop(3 * MAX_SCRIPT_FRAMES, remote ? step_remote_python : step_own_python, &reader, 0);
	record->script_frames = walk->count;
	record->script_cut = walk->frame != 0;
	record->flags |= python_state(&reader, record, remote);
}
