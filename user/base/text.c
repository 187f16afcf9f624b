#include "base/text.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

#define ELLIPSIS "…"

/* Length of `operator<<`, `operator()` and their like at `at`: these brackets open nothing. */
static size_t operator_length(const char *at)
{
	size_t word = strlen("operator");

	if (strncmp(at, "operator", word) != 0)
		return g_str_has_prefix(at, "->") ? 2 : 0;
	if (g_str_has_prefix(at + word, "()") || g_str_has_prefix(at + word, "[]"))
		return word + 2;
	return word + strspn(at + word, "<>=-");
}

/* Copies up to `columns` characters of `name`, leaving out what is nested deeper than `depth`. */
static char *elide(const char *name, int depth, int columns, bool *cut)
{
	static const char opening[] = "<([{", closing[] = ">)]}";
	g_autoptr(GString) unclosed = g_string_new(NULL);
	GString *out = g_string_new(NULL);
	int used = 0;

	for (const char *at = name, *next; *at; at = next) {
		size_t word = operator_length(at);
		const char *opens = word ? NULL : strchr(opening, *at);

		next = word ? at + word : g_utf8_next_char(at);
		if (!word && unclosed->len && *at == unclosed->str[0])
			g_string_erase(unclosed, 0, 1);
		bool shown = (int)unclosed->len <= depth;
		bool hides =
			opens && (int)unclosed->len == depth && *next != closing[opens - opening];
		int width = (word ? (int)word : 1) + hides;

		*cut = shown && used + width + (int)unclosed->len + (opens != NULL) > columns;
		if (*cut) {
			g_string_append_printf(out, ELLIPSIS "%s", unclosed->str);
			break;
		}
		if (shown) {
			g_string_append_len(out, at, next - at);
			g_string_append(out, hides ? ELLIPSIS : "");
			used += width;
		}
		if (opens)
			g_string_prepend_c(unclosed, closing[opens - opening]);
	}
	return g_string_free(out, false);
}

char *text_shorten(const char *name, int columns)
{
	if (g_utf8_strlen(name, -1) <= columns)
		return g_strdup(name);
	for (int depth = 2;; depth--) {
		bool cut = false;
		char *shorter = elide(name, depth, columns - 1, &cut);

		if (!cut || depth == 0)
			return shorter;
		g_free(shorter);
	}
}

struct unit {
	const char *name;
	double size;
};

/* `units` ends with the smallest, whose size is 1. */
static struct short_text in_units(double value, const struct unit *units)
{
	struct short_text text;

	while (units->size > 1 && fabs(value) < units->size * 0.9995)
		units++;
	value /= units->size;
	g_snprintf(text.s, sizeof(text.s), "%.*f %s", units->size > 1 && fabs(value) < 99.95, value,
		   units->name);
	return text;
}

struct short_text duration_text(double ns)
{
	static const struct unit units[] = {
		{ "s", 1e9 }, { "ms", 1e6 }, { "us", 1e3 }, { "ns", 1 }
	};

	return ns == 0 ? (struct short_text){ "0" } : in_units(ns, units);
}

struct short_text bytes_text(double bytes)
{
	static const struct unit units[] = {
		{ "GB", 1e9 }, { "MB", 1e6 }, { "kB", 1e3 }, { "B", 1 }
	};

	return in_units(bytes, units);
}

struct short_text percent_text(double share)
{
	struct short_text text;
	double percent = 100 * share;
	bool near_an_end =
		(percent != 0 && fabs(percent) < 9.95) || (percent > 99 && percent < 100);

	g_snprintf(text.s, sizeof(text.s), "%.*f%%", near_an_end, percent);
	return text;
}

bool parse_duration(const char *text, int64_t *ns)
{
	static const struct unit units[] = { { "", 1e9 },     { "s", 1e9 },    { "ms", 1e6 },
					     { "us", 1e3 },   { "m", 60e9 },   { "min", 60e9 },
					     { "h", 3600e9 }, { "d", 86400e9 } };
	char *unit;
	double value = g_ascii_strtod(text, &unit);

	unit += strspn(unit, " ");
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		double scaled = value * units[i].size;

		/* The upper bound leaves room to add a clock reading. */
		if (strcmp(unit, units[i].name) == 0 && scaled >= 1 && scaled < 1e18) {
			*ns = llround(scaled);
			return true;
		}
	}
	return false;
}

bool path_is_library(const char *path)
{
	const char *name = strrchr(path, '/') ?: path;

	return g_str_has_suffix(name, ".so") || strstr(name, ".so.");
}

char *rate_text(int64_t frequency_hz, const char *event, int64_t event_period)
{
	return *event ? g_strdup_printf("every %" PRId64 " %s", event_period, event)
		      : g_strdup_printf("at %" PRId64 " Hz", frequency_hz);
}

bool name_matches(const char *path, const char *patterns)
{
	const char *slash = strrchr(path, '/');
	char pattern[NAME_MAX];

	for (size_t length; (length = strcspn(patterns, " "));
	     patterns += length + !!patterns[length]) {
		g_strlcpy(pattern, patterns, MIN(length + 1, sizeof(pattern)));
		if (fnmatch(pattern, slash ? slash + 1 : path, 0) == 0)
			return true;
	}
	return false;
}
