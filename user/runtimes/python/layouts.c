#include "runtimes/python/layouts.h"

#include <string.h>

/* From their headers. 3.10 has no qualified names, so its methods go without their class. */
static const struct python_layout layout_3_10 = {
	.runtime_interpreters = 32,
	.interpreter_next = 0,
	.interpreter_threads = 8,
	.thread_next = 8,
	.thread_id = 176,
	.thread_frame = 24,
	.thread_cframe = 48,
	.cframe_previous = 8,
	.frame_previous = 24,
	.frame_code = 32,
	.frame_instruction = 96,
	.code_name = 112,
	.code_file = 104,
	.code_first_line = 40,
	.code_line_table = 120,
	.interpreter_collecting = 816,
	.runtime_gil = 352,
	.ascii_text = 48,
	.wide_text = 72,
};

static const struct python_layout layout_3_11 = {
	.runtime_interpreters = 40,
	.interpreter_next = 0,
	.interpreter_threads = 16,
	.thread_next = 8,
	.thread_id = 152,
	.thread_cframe = 56,
	.cframe_frame = 8,
	.cframe_previous = 16,
	.frame_previous = 48,
	.frame_code = 32,
	.frame_instruction = 56,
	.frame_entry = 68,
	.code_name = 128,
	.code_file = 112,
	.code_first_line = 72,
	.code_line_table = 136,
	.code_instructions = 184,
	.interpreter_collecting = 848,
	.runtime_gil = 360,
	.ascii_text = 48,
	.wide_text = 72,
};

static const struct python_layout layout_3_12 = {
	.runtime_interpreters = 40,
	.interpreter_next = 0,
	.interpreter_threads = 72,
	.thread_next = 8,
	.thread_id = 136,
	.thread_cframe = 56,
	.cframe_frame = 0,
	.frame_previous = 8,
	.frame_code = 0,
	.frame_instruction = 56,
	.frame_entry = 70,
	.code_name = 128,
	.code_file = 112,
	.code_first_line = 68,
	.code_line_table = 136,
	.code_instructions = 192,
	.interpreter_collecting = 312,
	.interpreter_gil = 384,
	.ascii_text = 40,
	.wide_text = 56,
};

/* Later versions describe themselves. These are indexes of words in _Py_DebugOffsets. */
#define FREE_THREADED 2

struct sections {
	int runtime, interpreter, thread, frame, code;
	int thread_id, interpreter_gc, interpreter_gil, gc_collecting;
};

/* clang-format off */
static const struct sections sections_3_13 = { .runtime = 3, .interpreter = 6, .thread = 19,
	.frame = 28, .code = 34, .thread_id = 24, .interpreter_gc = 10, .interpreter_gil = 14,
	.gc_collecting = 72 };
static const struct sections sections_3_14 = { .runtime = 3, .interpreter = 6, .thread = 22,
	.frame = 31, .code = 39, .thread_id = 27, .interpreter_gc = 11, .interpreter_gil = 15,
	.gc_collecting = 82 };
static const struct sections sections_3_15 = { .runtime = 3, .interpreter = 6, .thread = 22,
	.frame = 39, .code = 47, .thread_id = 30, .interpreter_gc = 11, .interpreter_gil = 15,
	.gc_collecting = 95 };
/* clang-format on */

#define OBJECT_TYPE 8
#define STRING_KIND_SHIFT 2

/* Without the GIL each object begins with its owner, and from 3.14 a string's flags are wider. */
#define OWNER_BYTES 16
#define WIDE_STRING_KIND_SHIFT 8

/* Cut to its 16 bits, a larger offset would have BPF walk some other field. */
static uint16_t offset_of(uint64_t word, bool *fits)
{
	*fits &= word <= UINT16_MAX;
	return word;
}

static bool read_debug_offsets(const uint64_t *words, const struct sections *at,
			       struct python_layout *layout)
{
	bool fits = true;

	*layout = (struct python_layout){
		.runtime_interpreters = offset_of(words[at->runtime + 2], &fits),
		.interpreter_next = offset_of(words[at->interpreter + 2], &fits),
		.interpreter_threads = offset_of(words[at->interpreter + 3], &fits),
		.thread_next = offset_of(words[at->thread + 2], &fits),
		.thread_frame = offset_of(words[at->thread + 4], &fits),
		.thread_id = offset_of(words[at->thread_id], &fits),
		.frame_previous = offset_of(words[at->frame + 1], &fits),
		.frame_code = offset_of(words[at->frame + 2], &fits),
		.frame_instruction = offset_of(words[at->frame + 3], &fits),
		.frame_entry = offset_of(words[at->frame + 5], &fits),
		.code_file = offset_of(words[at->code + 1], &fits),
		.code_name = offset_of(words[at->code + 3], &fits),
		.code_line_table = offset_of(words[at->code + 4], &fits),
		.code_first_line = offset_of(words[at->code + 5], &fits),
		.code_instructions = offset_of(words[at->code + 9], &fits),
		.interpreter_collecting =
			offset_of(words[at->interpreter_gc] + words[at->gc_collecting], &fits),
		.interpreter_gil = offset_of(words[at->interpreter_gil], &fits),
		.ascii_text = layout_3_12.ascii_text,
		.wide_text = layout_3_12.wide_text,
	};
	return fits && memcmp(words, "xdebugpy", sizeof(*words)) == 0;
}

static bool find_offsets(uint32_t minor_version, const uint64_t *runtime,
			 struct python_layout *layout)
{
	switch (minor_version) {
	case 10:
		*layout = layout_3_10;
		return true;
	case 11:
		*layout = layout_3_11;
		return true;
	case 12:
		*layout = layout_3_12;
		return true;
	case 13:
		return read_debug_offsets(runtime, &sections_3_13, layout);
	case 14:
		return read_debug_offsets(runtime, &sections_3_14, layout);
	case 15:
		return read_debug_offsets(runtime, &sections_3_15, layout);
	default:
		return false;
	}
}

static size_t end_of_last(size_t a, size_t b, size_t c, size_t d)
{
	return MAX(MAX(a, b), MAX(c, d)) + sizeof(uint64_t);
}

bool python_layout_of(uint32_t minor_version, const uint64_t runtime[DEBUG_OFFSET_WORDS],
		      struct python_layout *layout)
{
	if (!find_offsets(minor_version, runtime, layout))
		return false;
	layout->object_type = OBJECT_TYPE;
	layout->string_kind_shift = STRING_KIND_SHIFT;
	if (minor_version >= 13 && runtime[FREE_THREADED]) {
		layout->object_type += OWNER_BYTES;
		layout->ascii_text += OWNER_BYTES;
		layout->wide_text += OWNER_BYTES;
		layout->string_kind_shift =
			minor_version > 13 ? WIDE_STRING_KIND_SHIFT : STRING_KIND_SHIFT;
		layout->interpreter_gil = 0;
	}
	size_t frame_bytes = end_of_last(layout->frame_previous, layout->frame_code,
					 layout->frame_instruction, layout->frame_entry);
	size_t code_bytes = end_of_last(layout->code_name, layout->code_file,
					layout->code_first_line, layout->code_line_table);

	layout->frame_bytes = frame_bytes;
	layout->code_bytes = code_bytes;
	return MAX(frame_bytes, code_bytes) <= MAX_PYTHON_OBJECT_BYTES;
}
