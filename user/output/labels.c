#include "output/labels.h"

#include <string.h>

void append_label(GString *text, const struct frame *frame)
{
	static const char *const marks[FRAME_KIND_COUNT] = {
		[FRAME_KERNEL] = "_[k]", [FRAME_INLINED] = "_[i]", [FRAME_JIT] = "_[j]"
	};
	const char *slash = strrchr(frame->source, '/');
	const char *file = slash ? slash + 1 : frame->source;

	g_string_append(text, *frame->name ? frame->name : "[unnamed]");
	if (frame->line)
		g_string_append_printf(text, " (%s:%d)", file, frame->line);
	else if (frame_shows_source(frame))
		g_string_append_printf(text, " (%s)", file);
	if (marks[frame->kind])
		g_string_append(text, marks[frame->kind]);
}

void append_folded(GString *line, const GArray *frames)
{
	for (guint i = 0; i < frames->len; i++) {
		size_t start = line->len + (i > 0);

		g_string_append(line, i ? ";" : "");
		append_label(line, &g_array_index(frames, struct frame, i));
		g_strdelimit(line->str + start, ";", ':');
	}
	/* flamegraph.pl would read a last frame that ends in a space and a number as a second
	 * count. */
	size_t end = line->len;

	while (end && (g_ascii_isdigit(line->str[end - 1]) || line->str[end - 1] == '.'))
		end--;
	if (end && line->str[end - 1] == ' ')
		line->str[end - 1] = '_';
}
