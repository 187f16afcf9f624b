/* Two runs as one flame graph, coloured by what changed. */
#include "base/text.h"
#include "output/diff.h"
#include "output/flame_graph.h"

#define FILE_COLUMNS 36

/* A stack that took this many times as long in one run gets the strong colour. */
#define MUCH 1.5

enum shade {
	GREW_MUCH,
	GREW,
	SAME,
	SHRANK,
	SHRANK_MUCH,
	SHADE_COUNT
};

/* Orange and blue differ for every kind of colour blindness. */
static const struct swatch swatches[SHADE_COUNT] = {
	[GREW_MUCH] = { "grew 1.5 times or more", "#f08a3c" },
	[GREW] = { "grew", "#fbcf9c" },
	[SAME] = { "within noise", "#e4e4e4" },
	[SHRANK] = { "shrank", "#b0d5f2" },
	[SHRANK_MUCH] = { "shrank 1.5 times or more", "#56a5e3" },
};

static size_t swatch_of(const struct flame *flame, const struct flame_node *node)
{
	double before_ns = flame_total_ns(flame, node, BEFORE);
	double after_ns = flame_total_ns(flame, node, AFTER);

	if (node->change == CHANGE_GREW)
		return after_ns >= MUCH * before_ns ? GREW_MUCH : GREW;
	if (node->change == CHANGE_SHRANK)
		return before_ns >= MUCH * after_ns ? SHRANK_MUCH : SHRANK;
	return SAME;
}

static void describe(GString *text, const struct flame_node *node, const void *context)
{
	const struct comparison *comparison = context;

	g_string_append_printf(text, " (from %s to %s %s: %s)",
			       duration_text(flame_total_ns(comparison->flame, node, BEFORE)).s,
			       duration_text(flame_total_ns(comparison->flame, node, AFTER)).s,
			       basis_phrases[comparison->basis],
			       node->change ? change_names[node->change] : swatches[SAME].name);
}

void write_diff_svg(FILE *out, const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	g_autofree char *before = text_shorten(report->files[BEFORE], FILE_COLUMNS);
	g_autofree char *after = text_shorten(report->files[AFTER], FILE_COLUMNS);
	g_autofree char *subtitle = g_strdup_printf(
		"From %s to %s. Width is CPU time %s, in the run where a stack took longer.",
		before, after, basis_phrases[comparison->basis]);
	struct flame_graph graph = {
		.flame = comparison->flame,
		.title = comparison->verdict,
		.subtitle = subtitle,
		.if_empty = "Neither run has samples to compare.",
		.caveats = comparison->caveats,
		.swatches = swatches,
		.swatch_count = SHADE_COUNT,
		.swatch_of = swatch_of,
		.describe = describe,
		.context = comparison,
	};

	draw_flame_graph(out, &graph);
}
