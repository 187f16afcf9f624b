/* Folded stacks with a count for each run, from which flamegraph.pl draws a differential graph. */
#include <math.h>
#include <string.h>

#include "output/diff.h"
#include "output/labels.h"

struct stack_line {
	char *text;
	const struct flame_node *node;
};

static char *folded_text(const struct flame *flame, const struct flame_node *node)
{
	g_autoptr(GArray) frames = array_of(struct frame);
	GString *text = g_string_new(NULL);

	g_array_set_size(frames, node->depth);
	for (; node->index != ROOT_NODE; node = flame_node(flame, node->parent))
		g_array_index(frames, struct frame, node->depth - 1) = node->frame;
	append_folded(text, frames);
	return g_string_free(text, false);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct stack_line *)a)->text, ((const struct stack_line *)b)->text);
}

void write_diff_folded(FILE *out, const struct diff_report *report)
{
	const struct flame *flame = report->comparison->flame;
	g_autoptr(GArray) lines = array_of(struct stack_line);
	double scale = ratio(flame->sample_ns[BEFORE], flame->sample_ns[AFTER]) ?: 1;
	double owed = 0; /* what rounding took from a line goes to the next, so that sums hold */

	for (uint32_t index = 0; index < flame->nodes->len; index++) {
		const struct flame_node *node = flame_node(flame, index);

		if (node->self[BEFORE] || node->self[AFTER])
			g_array_append_vals(
				lines, &(struct stack_line){ folded_text(flame, node), node }, 1);
	}
	g_array_sort(lines, by_text);
	array_each(struct stack_line, line, lines) {
		owed += (double)line->node->self[BEFORE] * scale;
		int64_t before = (int64_t)floor(owed + 0.5);

		owed -= (double)before;
		if (before || line->node->self[AFTER])
			fprintf(out, "%s %" PRId64 " %" PRId64 "\n", line->text, before,
				line->node->self[AFTER]);
		g_free(line->text);
	}
}
