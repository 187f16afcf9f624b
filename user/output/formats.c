#include "output/formats.h"

/* Where one ending ends with another, the longer comes first. */
static const struct format formats[] = {
	{ "text", ".txt", NEEDS_DIAGNOSIS, write_text, "text/plain; charset=utf-8" },
	{ "folded", ".folded", NEEDS_STACKS, write_folded, "text/plain; charset=utf-8" },
	{ "svg", ".svg", NEEDS_STACKS, write_svg, "image/svg+xml" },
	{ "pprof", ".pb.gz", NEEDS_STEPS, write_pprof, BINARY_CONTENT_TYPE },
	{ "speedscope", ".speedscope.json", NEEDS_STACKS, write_speedscope, "application/json" },
	{ "trace", ".trace.json", NEEDS_STEPS, write_trace, "application/json" },
	{ "json", ".json", NEEDS_DIAGNOSIS, write_json, "application/json" },
	{ "html", ".html", NEEDS_DIAGNOSIS, write_html, "text/html; charset=utf-8" },
};

const struct format *format_at(size_t index)
{
	return index < G_N_ELEMENTS(formats) ? &formats[index] : NULL;
}

const struct format *format_named(const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
	     format++) {
		if (g_str_equal(format->name, name))
			return format;
		g_string_append_printf(names, " %s", format->name);
	}
	fail_usage(error, "there is no format '%s'; choose from%s", name, names->str);
	return NULL;
}

const struct format *format_of_path(const char *path, GError **error)
{
	g_autoptr(GString) endings = g_string_new(NULL);

	for (const struct format *format = formats; format < formats + G_N_ELEMENTS(formats);
	     format++) {
		if (g_str_has_suffix(path, format->ending))
			return format;
		g_string_append_printf(endings, " %s", format->ending);
	}
	fail_usage(error, "the name %s tells no format; end it with one of .cprof%s", path,
		   endings->str);
	return NULL;
}
