#include "top/pen.h"

#include <wchar.h>

#include "base/text.h"

static const struct {
	attr_t attributes;
	short colour;
} inks[INK_COUNT] = {
	[INK_PLAIN] = { A_NORMAL, -1 },
	[INK_STRONG] = { A_BOLD, -1 },
	[INK_FAINT] = { A_DIM, -1 },
	[INK_CHOSEN] = { A_REVERSE, -1 },
	[INK_RUNNING] = { A_NORMAL, COLOR_CYAN },
	[INK_RUNNABLE] = { A_NORMAL, COLOR_YELLOW },
	[INK_ALARM] = { A_BOLD, COLOR_RED },
};

static bool coloured;

void pen_use_colours(void)
{
	coloured = has_colors() && start_color() == OK && use_default_colors() == OK;
	for (int ink = 1; coloured && ink < INK_COUNT; ink++)
		init_pair((short)ink, inks[ink].colour, -1);
}

static wchar_t printable(gunichar c)
{
	static const wchar_t ours[] = L"▁▂▃▄▅▆▇█▒·…", stand_ins[] = L"_,:-=+*#~.>";
	const wchar_t *known = wcschr(ours, (wchar_t)c);

	if (wcwidth((wchar_t)c) >= 0)
		return (wchar_t)c;
	return known ? stand_ins[known - ours] : L'?';
}

int text_width(const char *text)
{
	g_autofree char *clean = text_clean(text, -1);
	int width = 0;

	for (const char *at = clean; *at; at = g_utf8_next_char(at))
		width += wcwidth(printable(g_utf8_get_char(at)));
	return width;
}

static void put_character(struct pen *pen, wchar_t c)
{
	if (wcwidth(c) > 0)
		mvwaddnwstr(pen->window, pen->y, pen->x, &c, 1);
	pen->x += wcwidth(c);
}

void pen_put(struct pen *pen, enum ink ink, const char *text)
{
	g_autofree char *clean = text_clean(text, -1);
	bool cut = text_width(clean) > pen_room(pen);

	if (!pen_room(pen))
		return;
	wattr_set(pen->window, inks[ink].attributes, (short)(coloured ? ink : 0), NULL);
	for (const char *at = clean; *at; at = g_utf8_next_char(at)) {
		wchar_t c = printable(g_utf8_get_char(at));

		if (wcwidth(c) > pen_room(pen) - cut)
			break;
		put_character(pen, c);
	}
	if (cut) {
		put_character(pen, printable(L'…'));
		pen->x = pen->end;
	}
}

void pen_print(struct pen *pen, enum ink ink, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	pen_put(pen, ink, text);
}

struct pen pen_field(struct pen *pen, int width)
{
	struct pen field = *pen;

	field.end = pen->x += CLAMP(width, 0, pen_room(pen));
	return field;
}

const char *level_glyph(int level)
{
	static const char *const glyphs[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };

	return glyphs[CLAMP(level, 0, LEVELS)];
}
