/* All calls that Python code makes through one binding return to the same native address. */
#pragma once

#include "maps.h"
#include "python_records.h"

static __always_inline void remember_script(struct thread *thread,
					    const struct python_layout *layout, __u64 thread_state)
{
	thread->script = (struct script_cursor){
		.pointer = thread_state + (layout->thread_frame ?: layout->thread_cframe),
		.cframe_frame = layout->thread_frame ? 0 : 1 + layout->cframe_frame,
		.frame_code = layout->frame_code,
		.frame_instruction = layout->frame_instruction,
		.code_first_line = layout->code_first_line,
		.counts_from_code = layout->code_instructions != 0,
	};
}

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (void *)address);
	return word;
}

/* Twenty bits from the innermost function's first line and its instruction. 0 outside Python. */
static __always_inline __u32 script_place_of(const struct thread *thread)
{
	const struct script_cursor *cursor = &thread->script;
	__u64 frame = cursor->pointer ? word_at(cursor->pointer) : 0;

	if (frame && cursor->cframe_frame)
		frame = word_at(frame + cursor->cframe_frame - 1);
	__u64 code = frame ? word_at(frame + cursor->frame_code) & ~PYTHON_REFERENCE_FLAGS : 0;

	if (!code)
		return 0;
	__u32 instruction =
		word_at(frame + cursor->frame_instruction) - (cursor->counts_from_code ? code : 0);

	return (word_at(code + cursor->code_first_line) << 32 | instruction) * GOLDEN_RATIO >> 44;
}
