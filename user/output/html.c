/* The report as one page, put together from the files in page/ and the data. */
#include "output/embed.h"
#include "output/html_data.h"
#include "report/cache.h"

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

#define COMPACTLY (JSON_COMPACT | JSON_REAL_PRECISION(6))

/* In JSON a `<` can only be in a string. Without any, no name can end the script element. */
static void write_escaped(FILE *out, const char *json)
{
	for (size_t length; *json; json += length) {
		length = MAX(strcspn(json, "<"), 1);
		if (*json == '<')
			fputs("\\u003c", out);
		else
			fwrite(json, 1, length, out);
	}
}

static char *make_charts(const void *report)
{
	g_autoptr(json_t) charts = html_charts(report);

	return json_dumps(charts, COMPACTLY);
}

/* One object with the members of both. */
static void write_data(FILE *out, const struct report *report)
{
	g_autoptr(json_t) summary = html_summary(report);
	g_autofree char *members = json_dumps(summary, COMPACTLY | JSON_EMBED);
	g_autofree char *charts =
		report->use_cache && report->diagnosis->coverage.complete
			? charts_cached(report->job, report->selection, make_charts, report)
			: make_charts(report);

	fputc('{', out);
	write_escaped(out, members);
	fputc(',', out);
	write_escaped(out, charts + strlen("{"));
}

void write_html(FILE *out, const struct report *report)
{
	g_autoptr(GString) page = g_string_new(page_markup);

	g_string_replace(page, "/* style */", page_style, 1);
	g_string_replace(page, "/* script */", page_script, 1);
	g_auto(GStrv) halves = g_strsplit(page->str, "/* data */", 2);

	fputs(halves[0], out);
	write_data(out, report);
	fputs(halves[1], out);
}
