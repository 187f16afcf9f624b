#include "output/text_account.h"

#include <math.h>

#include "base/text.h"
#include "output/table.h"

#define BAR_COLUMNS 40

#define TIME(ns) duration_text((double)(ns)).s

/* Rounds the running total, so that the rows add up to 100. */
static void print_part(FILE *out, const char *name, double share, double *total)
{
	long before = lround(100 * *total);

	*total = CLAMP(*total + share, *total, 1);
	long percent = lround(100 * *total) - before;

	if (!percent)
		return;
	fprintf(out, "  %3ld%%  %-34s  ", percent, name);
	for (long i = 0; i < MAX(percent * BAR_COLUMNS / 100, 1); i++)
		fputc('#', out);
	fputc('\n', out);
}

static void print_scope(FILE *out, const struct efficiency *efficiency)
{
	g_autoptr(GString) text = g_string_new(NULL);

	g_string_printf(text, "%" PRId64 " worker%s", efficiency->workers,
			efficiency->workers == 1 ? "" : "s");
	if (efficiency->program)
		g_string_append_printf(text, " of %s", efficiency->program);
	if (efficiency->cpus < efficiency->workers)
		g_string_append_printf(text, " on %" PRId64 " CPU%s", efficiency->cpus,
				       efficiency->cpus == 1 ? "" : "s");
	g_string_append_printf(text, " for %s", TIME(efficiency->steady_ns));
	if (efficiency->workers > 1)
		g_string_append_printf(text, ", load balance %s",
				       percent_text(efficiency->load_balance).s);
	g_string_append_c(text, '.');
	if (efficiency->startup_ns || efficiency->shutdown_ns)
		g_string_append_printf(text, " Left out: start-up %s, shut-down %s.",
				       TIME(efficiency->startup_ns), TIME(efficiency->shutdown_ns));
	print_paragraph(out, "  ", text->str);
}

void print_account(FILE *out, const struct efficiency *efficiency)
{
	enum loss order[LOSS_COUNT];
	double total = 0;

	order_losses(efficiency->lost, order);
	print_part(out, "useful", efficiency->useful, &total);
	for (int i = 0; i < LOSS_COUNT && efficiency->lost[order[i]] >= MIN_SHOWN_LOSS; i++)
		print_part(out, losses[order[i]].phrase, efficiency->lost[order[i]], &total);
	print_part(out, "smaller losses", 1, &total);
	print_scope(out, efficiency);
}
