#include "base/clean.h"

#include <stdbool.h>
#include <string.h>

#define REPLACEMENT_CHARACTER 0xfffd

/* Controls move a terminal's cursor, and the direction overrides reorder what follows. */
static bool is_plain(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
	       type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR &&
	       (c & 0xfffe) != 0xfffe;
}

char *text_clean(const char *text, gssize max_bytes)
{
	size_t length = max_bytes < 0 ? strlen(text) : strnlen(text, max_bytes);
	g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
	GString *clean = g_string_sized_new(length);

	for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
		gunichar c = g_utf8_get_char(at);

		g_string_append_unichar(clean, is_plain(c) ? c : REPLACEMENT_CHARACTER);
	}
	return g_string_free(clean, false);
}
