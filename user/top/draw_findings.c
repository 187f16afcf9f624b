/* The findings and the caveats: the first of them in their bands, or all on a page of their own. */
#include "top/panel.h"

int draw_paragraph(const struct panel *panel, int row, enum ink ink, const char *text)
{
	g_auto(GStrv) words = g_strsplit(text, " ", -1);
	char **word = words;

	for (; *word && row < panel->band.height; row++) {
		struct pen pen = panel_row(panel, row);
		g_autoptr(GString) line = g_string_new(*word++);

		while (*word && (row == panel->band.height - 1 ||
				 text_width(line->str) + 1 + text_width(*word) <= pen_room(&pen)))
			g_string_append_printf(line, " %s", *word++);
		pen_put(&pen, ink, line->str);
	}
	return row;
}

static int draw_led(const struct panel *panel, int row, const char *lead, const char *text)
{
	g_autofree char *whole = g_strconcat(lead, text, NULL);

	return draw_paragraph(panel, row, INK_PLAIN, whole);
}

static int draw_first_sentence(const struct panel *panel)
{
	const struct diagnosis *diagnosis = panel->view->whole;

	return draw_paragraph(panel, 0, diagnosis->findings->len ? INK_ALARM : INK_STRONG,
			      diagnosis->verdict);
}

void draw_verdict(const struct panel *panel)
{
	const struct diagnosis *diagnosis = panel->view->whole;
	const struct finding *first = (const void *)diagnosis->findings->data;
	int row = draw_first_sentence(panel);

	array_each(struct finding, finding, diagnosis->findings)
		row = finding == first ? draw_led(panel, row, "Try: ", finding->suggestion.action)
				       : draw_led(panel, row, "Also: ", finding->text);
	array_each(struct caveat, caveat, diagnosis->caveats)
		if (caveat->of_verdict)
			row = draw_paragraph(panel, row, INK_PLAIN, caveat->text);
}

void draw_caveat_kinds(const struct panel *panel)
{
	struct pen pen = panel_row(panel, 0);
	const char *separator = "Caveats: ";

	array_each(struct caveat, caveat, panel->view->whole->caveats) {
		pen_print(&pen, INK_RUNNABLE, "%s%s", separator, caveat->kind);
		separator = ", ";
	}
}

void draw_findings_page(const struct panel *panel)
{
	const struct diagnosis *diagnosis = panel->view->whole;
	const struct finding *first = (const void *)diagnosis->findings->data;
	int row = draw_first_sentence(panel);

	array_each(struct finding, finding, diagnosis->findings) {
		if (finding != first)
			row = draw_led(panel, row + 1, "Also: ", finding->text);
		array_each(const char *, line, finding->details)
			row = draw_paragraph(panel, row, INK_FAINT, *line);
		row = draw_led(panel, row, "Try: ", finding->suggestion.action);
	}
	row++;
	array_each(struct caveat, caveat, diagnosis->caveats)
		row = draw_paragraph(panel, row, INK_RUNNABLE, caveat->text);
}
