#include "output/text_gauges.h"

#include "base/text.h"
#include "output/rank_cell.h"
#include "output/table.h"

static void add_row(struct table *table, const struct gauge *gauge)
{
	g_autofree char *slow =
		gauge->slow_steps ? g_strdup_printf("%" PRId64 " of %" PRId64,
						    gauge->slow_empty_steps, gauge->slow_steps)
				  : NULL;
	g_autofree char *tid =
		gauge->empty_steps ? g_strdup_printf("%" PRId64, gauge->worker.tid) : NULL;

	table_add(table, "%s\t%s\t%" PRId64 "\t%.*f\t%" PRId64 "\t%s\t%s\t%s\t%s\t%s", gauge->name,
		  gauge->label, gauge->levels.min, gauge->levels.mean < 100, gauge->levels.mean,
		  gauge->levels.max, gauge->steps ? percent_text(gauge->empty).s : "",
		  slow ? slow : "", tid ? rank_cell(&gauge->worker).s : "", tid ? tid : "",
		  gauge->starves ? duration_text((double)gauge->lost_ns).s : "");
}

void print_gauges(FILE *out, const struct diagnosis *diagnosis, guint rows, bool colour)
{
	const GArray *gauges = diagnosis->gauges;
	struct table *table = table_create(
		"<GAUGE\t<LABEL\tMIN\tMEAN\tMAX\tEMPTY STEPS\tOF THE SLOW\tRANK\tIN TID\tCOSTS");

	for (guint i = 0; i < MIN(gauges->len, rows); i++)
		add_row(table, &g_array_index(gauges, struct gauge, i));
	table_print(table, out, colour);
	if (gauges->len > rows)
		fprintf(out, "  And %u more; --format json lists them.\n", gauges->len - rows);
}
