#include "output/table.h"

#include <string.h>

#include "base/text.h"

#define MAX_COLUMNS 12
#define GAP 2

struct table {
	GPtrArray *rows; /* of GStrv; the first is the headings */
};

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += g_unichar_iswide(g_utf8_get_char(text)) ? 2 : 1;
	return width;
}

void wrap_text(const char *text, int columns, GPtrArray *lines)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	g_autoptr(GString) line = g_string_new(NULL);
	int column = 0;

	for (char **word = words; *word; word++) {
		/* A number stays with its unit, and with the word that says what it is. */
		bool pair = word[1] && (g_ascii_isdigit(word[1][0]) || g_ascii_isdigit(word[0][0]));
		int needed = width_of(*word) + (pair ? 1 + width_of(word[1]) : 0);

		if (column && column + 1 + needed > columns) {
			g_ptr_array_add(lines, g_strdup(line->str));
			g_string_truncate(line, 0);
			column = 0;
		}
		g_string_append_printf(line, "%s%s", column ? " " : "", *word);
		column += (column > 0) + width_of(*word);
	}
	g_ptr_array_add(lines, g_strdup(line->str));
}

void print_paragraph(FILE *out, const char *lead, const char *text)
{
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	int indent = width_of(lead);

	wrap_text(text, PAGE_COLUMNS - indent, lines);
	for (guint i = 0; i < lines->len; i++)
		fprintf(out, "%*s%s\n", indent, i ? "" : lead, (const char *)lines->pdata[i]);
}

struct table *table_create(const char *headings)
{
	struct table *table = g_new(struct table, 1);

	table->rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	table_add(table, "%s", headings);
	return table;
}

void table_add(struct table *table, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *row = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	g_ptr_array_add(table->rows, g_strsplit(row, "\t", MAX_COLUMNS));
}

static void measure(const struct table *table, int *widths)
{
	char **headings = table->rows->pdata[0];
	int total = 0, widest = 0;

	for (guint row = 1; row < table->rows->len; row++)
		for (char **cells = table->rows->pdata[row], **cell = cells; *cell; cell++)
			widths[cell - cells] = MAX(widths[cell - cells], width_of(*cell));
	for (int i = 0; headings[i]; i++) {
		if (widths[i])
			widths[i] = MAX(widths[i], width_of(headings[i]) - (*headings[i] == '<'));
		total += widths[i] ? widths[i] + GAP : 0;
		widest = widths[i] > widths[widest] ? i : widest;
	}
	if (total > PAGE_COLUMNS)
		widths[widest] = MAX(widths[widest] - (total - PAGE_COLUMNS), 8);
}

void table_print(struct table *table, FILE *out, bool colour)
{
	char **headings = table->rows->pdata[0];
	int widths[MAX_COLUMNS] = { 0 };

	measure(table, widths);
	for (guint row = 0; table->rows->len > 1 && row < table->rows->len; row++) {
		g_autoptr(GString) line = g_string_new(NULL);
		char **cells = table->rows->pdata[row];

		for (int i = 0; cells[i] && headings[i]; i++) {
			bool left = *headings[i] == '<';

			if (!widths[i])
				continue;
			g_autofree char *cell =
				text_shorten(cells[i] + (row == 0 && left), widths[i]);
			int padding = MAX(widths[i] - width_of(cell), 0);

			g_string_append_printf(line, "%*s%s%*s", GAP + (left ? 0 : padding), "",
					       cell, left ? padding : 0, "");
		}
		fprintf(out, row == 0 && colour ? "\033[2m%s\033[0m\n" : "%s\n",
			g_strchomp(line->str));
	}
	g_ptr_array_unref(table->rows);
	g_free(table);
}
