/*
 * Each call from native code into Python leaves a structure on the native stack, and BPF sends its
 * address. So the two stacks merge by address, and the interpreter needs no symbols.
 */
#include "runtimes/python/merge.h"

struct merge {
	struct python_codes *codes;
	GPtrArray *frames;
	const struct script_frame *next, *end;

	/* Of the last native frame, and so most likely of the next. */
	const char *module;
	bool is_interpreter, is_named;
};

static bool is_hidden(struct merge *merge, const struct frame *frame)
{
	static const char *const entrances[] = { "_start", "main", "Py_BytesMain", NULL };

	if (frame->module != merge->module) {
		merge->module = frame->module;
		merge->is_interpreter = python_codes_is_interpreter(merge->codes, frame->module);
		merge->is_named = merge->is_interpreter && python_is_named(frame->module);
	}
	if (!merge->is_interpreter)
		return false;
	if (merge->is_named) /* most have no symbol, and so are none of them */
		return frame->kind == FRAME_UNNAMED || !g_strv_contains(entrances, frame->name);
	/* Another program, with the interpreter built in: its own functions must stay. */
	return g_str_has_prefix(frame->name + (frame->name[0] == '_'), "Py");
}

/* The outermost of the next frames that one native frame runs; NULL if BPF did not get to it. */
static const struct script_frame *next_entry(const struct merge *merge)
{
	for (const struct script_frame *frame = merge->next; frame < merge->end; frame++)
		if (frame->entry_height)
			return frame;
	return NULL;
}

static void add_python_before(struct merge *merge, const struct script_frame *end)
{
	while (merge->next < end)
		g_ptr_array_add(merge->frames, python_codes_frame(merge->codes, merge->next++));
}

bool python_merge(struct python_codes *codes, const struct sample_record *sample, GPtrArray *frames,
		  const uint64_t *sps)
{
	const struct script_frame *end = (const void *)((char *)sample + sample->header.size_bytes);

	if (sample->script_frames * sizeof(*end) > sample->header.size_bytes - sizeof(*sample))
		return false;
	struct merge merge = { codes, frames, end - sample->script_frames, .end = end };
	const struct script_frame *entry = next_entry(&merge);
	size_t count = frames->len;
	g_autofree struct frame **native = g_memdup2(frames->pdata, count * sizeof(void *));

	g_ptr_array_set_size(frames, 0);
	for (size_t i = 0; i < count; i++) {
		while (entry && sample->registers[REGISTER_SP] + entry->entry_height < sps[i]) {
			add_python_before(&merge, entry + 1);
			entry = next_entry(&merge);
		}
		/* What lies beyond the cut would seem to have called the last frames. */
		if (!entry && sample->script_cut &&
		    (merge.next == end ||
		     g_str_has_prefix(native[i]->name, "_PyEval_EvalFrameDefault")))
			break;
		if (!is_hidden(&merge, native[i]))
			g_ptr_array_add(frames, native[i]);
	}
	bool placed = merge.next == end;

	add_python_before(&merge, end);
	return placed && !sample->script_cut;
}
