#include "output/flame_graph.h"

#include <string.h>

#include "base/text.h"
#include "output/embed.h"
#include "output/flame_layout.h"
#include "output/labels.h"
#include "output/table.h"

/* In pixels. */
#define PAGE_WIDTH 1200
#define MARGIN 12
#define GRAPH_WIDTH (PAGE_WIDTH - 2 * MARGIN)
#define ROW_HEIGHT 18
#define BASELINE 13
#define PADDING 3
#define FONT_SIZE 12
#define COLUMN_WIDTH 7.3 /* of the common monospaced fonts at that size */
#define SWATCH_SIZE 12
#define MIN_BOX_WIDTH 0.5
#define GAP 0.6 /* between boxes that are wide enough to spare it */

#define TITLE_ROWS 2
#define HEADER_ROWS 4
#define EMPTY_ROWS 2
#define MIN_LABEL_COLUMNS 3
#define TOOLTIP_COLUMNS 240

#define INK "#1a1a1a"
#define CAVEAT_INK "#9a3b00"
#define FAINT_INK "#555555"

EMBED(svg_script, FILE_TEXT("svg.js"));

/* A wide character, as in Chinese, takes two columns. */
static char *fitted(const char *text, double width)
{
	int columns = (int)(width / COLUMN_WIDTH), wide = 0;

	for (const char *at = text; *at; at = g_utf8_next_char(at))
		wide += g_unichar_iswide(g_utf8_get_char(at));
	columns = MAX(columns - wide, columns / 2);
	return columns >= MIN_LABEL_COLUMNS ? text_shorten(text, columns) : NULL;
}

static void put_escaped(FILE *out, const char *text)
{
	g_autofree char *clean = text_clean(text, -1);
	g_autofree char *escaped = g_markup_escape_text(clean, -1);

	fputs(escaped, out);
}

static void draw_text(FILE *out, double left, int row, double width, const char *attributes,
		      const char *text)
{
	g_autofree char *shown = fitted(text, width);

	if (!shown)
		return;
	fprintf(out, "<text x=\"%.1f\" y=\"%d\"%s>", left, MARGIN + row * ROW_HEIGHT + BASELINE,
		attributes);
	put_escaped(out, shown);
	fputs("</text>", out);
}

static void draw_line(FILE *out, int row, const char *attributes, const char *text)
{
	draw_text(out, MARGIN, row, GRAPH_WIDTH, attributes, text);
	fputc('\n', out);
}

static void draw_legend(FILE *out, const struct flame_graph *graph, const GArray *boxes, int row)
{
	g_autofree bool *used = g_new0(bool, graph->swatch_count);
	double left = MARGIN;

	array_each(struct flame_box, box, boxes)
		used[graph->swatch_of(graph->flame, box->node)] = true;
	for (size_t i = 0; i < graph->swatch_count; i++) {
		const struct swatch *swatch = &graph->swatches[i];

		if (!used[i])
			continue;
		fprintf(out, "<rect x=\"%.1f\" y=\"%d\" width=\"%d\" height=\"%d\" fill=\"%s\"/>",
			left, MARGIN + row * ROW_HEIGHT + PADDING, SWATCH_SIZE, SWATCH_SIZE,
			swatch->colour);
		left += SWATCH_SIZE + 2 * PADDING;
		draw_text(out, left, row, GRAPH_WIDTH, "", swatch->name);
		left += (double)strlen(swatch->name) * COLUMN_WIDTH + ROW_HEIGHT;
	}
	fputc('\n', out);
}

static void draw_box(FILE *out, const struct flame_graph *graph, const struct flame_box *box,
		     int row)
{
	double left = MARGIN + box->left * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
	g_autoptr(GString) label = g_string_new(NULL);

	append_label(label, &box->node->frame);
	g_autofree char *name = text_shorten(label->str, TOOLTIP_COLUMNS);
	g_autoptr(GString) tooltip = g_string_new(name);

	graph->describe(tooltip, box->node, graph->context);
	fprintf(out, "<g data-span=\"%.8f %.8f\" data-name=\"", box->left, box->width);
	put_escaped(out, name);
	fputs("\"><title>", out);
	put_escaped(out, tooltip->str);
	fprintf(out, "</title><rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
		left, MARGIN + row * ROW_HEIGHT, width > PADDING ? width - GAP : width,
		ROW_HEIGHT - 1, graph->swatches[graph->swatch_of(graph->flame, box->node)].colour);
	draw_text(out, left + PADDING, row, width - 2 * PADDING, "", name);
	fputs("</g>\n", out);
}

static void draw_header(FILE *out, const struct flame_graph *graph, int rows)
{
	int height = 2 * MARGIN + rows * ROW_HEIGHT;
	g_autofree char *title = text_shorten(graph->title, TOOLTIP_COLUMNS);

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
		"viewBox=\"0 0 %d %d\" font-family=\"DejaVu Sans Mono, Menlo, Consolas, "
		"monospace\" "
		"font-size=\"%d\" fill=\"" INK "\">\n<title>",
		PAGE_WIDTH, height, PAGE_WIDTH, height, FONT_SIZE);
	put_escaped(out, title);
	fputs("</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n", out);
	draw_line(out, 0, " font-weight=\"bold\"", graph->title);
	draw_line(out, 1, " fill=\"" FAINT_INK "\"", graph->subtitle);
}

static GPtrArray *caveat_lines(const GArray *caveats)
{
	GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

	array_each(struct caveat, caveat, caveats)
		wrap_text(caveat->text, (int)(GRAPH_WIDTH / COLUMN_WIDTH), lines);
	return lines;
}

void draw_flame_graph(FILE *out, const struct flame_graph *graph)
{
	struct flame_layout layout = flame_lay_out(graph->flame, MIN_BOX_WIDTH / GRAPH_WIDTH);
	g_autoptr(GArray) boxes = layout.boxes;
	g_autoptr(GPtrArray) caveats = caveat_lines(graph->caveats);
	int first_row = HEADER_ROWS + (int)caveats->len;
	int end_row = first_row + (boxes->len ? (int)layout.rows : EMPTY_ROWS);

	draw_header(out, graph, end_row + (layout.left_out > 0));
	for (guint i = 0; i < caveats->len; i++)
		draw_line(out, TITLE_ROWS + (int)i, " fill=\"" CAVEAT_INK "\"", caveats->pdata[i]);
	draw_legend(out, graph, boxes, TITLE_ROWS + (int)caveats->len);
	if (!boxes->len)
		draw_line(out, first_row, "", graph->if_empty);
	array_each(struct flame_box, box, boxes)
		draw_box(out, graph, box, first_row + (int)box->node->depth);
	if (layout.left_out) {
		g_autofree char *note = g_strdup_printf(
			"Frames too narrow or too deep to draw: %zu. Their time counts in their "
			"callers, and folded stacks have them all.",
			layout.left_out);

		draw_line(out, end_row, " fill=\"" FAINT_INK "\"", note);
	}
	if (boxes->len)
		fprintf(out, "<script><![CDATA[\n%senliven(%d, %d, %d);\n]]></script>\n",
			svg_script, MARGIN, GRAPH_WIDTH,
			MARGIN + (first_row - HEADER_ROWS + TITLE_ROWS) * ROW_HEIGHT);
	fputs("</svg>\n", out);
}
