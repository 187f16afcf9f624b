/*
 * Each JavaScript frame holds its function, which the collector may move within milliseconds. What
 * that shares with all its closures seldom moves, and has the names.
 */
#pragma once

#include "python_code.h"

/* Around a frame pointer. Where V8's own frames have a number, a script's has its context. */
struct v8_frame {
	__u64 function, context, next, return_address;
};

#define V8_POINTER_TAG 1

struct v8_walk {
	struct python_walk *out; /* for its frames, their count, the stack pointer and the frame */
	struct task_struct *task;
	__u64 function_shared;
};

static __always_inline long step_v8(const struct v8_walk *walk, bool remote)
{
	struct python_walk *out = walk->out;
	struct v8_frame frame;
	__u64 at = out->count, address = out->frame;

	barrier_var(at);
	if (at >= MAX_SCRIPT_FRAMES ||
	    read_stack(&frame, sizeof(frame), address - offsetof(struct v8_frame, next), walk->task,
		       remote))
		return 1;
	if (frame.function & frame.context & V8_POINTER_TAG) {
		read_stack(&out->frames[at].code_id, sizeof(__u64),
			   frame.function - V8_POINTER_TAG + walk->function_shared, walk->task,
			   remote);
		out->frames[at].entry_height = address - out->sp;
		out->count++;
	}
	out->frame = frame.next;
	return frame.next <= address;
}

static long step_own_v8(__u32 index, struct v8_walk *walk)
{
	return step_v8(walk, false);
}

static long step_remote_v8(__u32 index, struct v8_walk *walk)
{
	return step_v8(walk, true);
}

static __always_inline void walk_v8(struct python_walk *out, const struct v8_walker *walker,
				    struct sample_record *record, struct task_struct *task,
				    bool remote)
{
	struct v8_walk walk = { out, task, walker->function_shared };

	out->count = 0;
	out->sp = record->registers[REGISTER_SP];
	out->frame = record->registers[REGISTER_FP];
	bpf_loop(2 * MAX_SCRIPT_FRAMES, remote ? step_remote_v8 : step_own_v8, &walk, 0);
	record->script_frames = out->count;
	record->flags |= SAMPLE_V8_FRAMES;
}
