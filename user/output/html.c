/* The report as one page, put together from the files in page/ and the data. */
#include "output/embed.h"
#include "output/html_data.h"

/* clang-format off */
EMBED(page_markup, FILE_TEXT("page.html"));
EMBED(page_style, FILE_TEXT("theme.css") FILE_TEXT("page.css") FILE_TEXT("charts.css"));
EMBED(page_script,
	FILE_TEXT("dom.js") FILE_TEXT("model.js") FILE_TEXT("state.js") FILE_TEXT("link.js")
	FILE_TEXT("stacks.js") FILE_TEXT("summary.js") FILE_TEXT("selection.js") FILE_TEXT("axis.js")
	FILE_TEXT("chart.js") FILE_TEXT("rows.js") FILE_TEXT("timeline.js") FILE_TEXT("heatmap.js")
	FILE_TEXT("steps.js") FILE_TEXT("pipeline.js") FILE_TEXT("flame.js") FILE_TEXT("code.js")
	FILE_TEXT("main.js"));
/* clang-format on */

/* In JSON a `<` can only be in a string. Without any, no name can end the script element. */
static int write_escaped(const char *text, size_t length, void *out)
{
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return ferror(out) ? -1 : 0;
}

void write_html(FILE *out, const struct report *report)
{
	g_autoptr(json_t) data = html_data(report);
	g_autoptr(GString) page = g_string_new(page_markup);

	g_string_replace(page, "/* style */", page_style, 1);
	g_string_replace(page, "/* script */", page_script, 1);
	g_auto(GStrv) halves = g_strsplit(page->str, "/* data */", 2);

	fputs(halves[0], out);
	json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fputs(halves[1], out);
}
