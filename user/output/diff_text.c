#include "base/text.h"
#include "output/diff.h"
#include "output/labels.h"
#include "output/table.h"

/* So that it fits a screen. */
#define MAX_FUNCTIONS 15
#define MAX_FINDINGS 6

static void print_runs(FILE *out, const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	struct table *table = table_create("<run\t<file\tlength\trate\tsamples\tsteps\twaiting");

	for (int side = 0; side < SIDES; side++) {
		const struct diagnosis *diagnosis = comparison->runs[side].diagnosis;
		g_autofree char *steps =
			comparison->basis == BASIS_STEP
				? g_strdup_printf("%" PRId64 "\t%s", comparison->steps[side],
						  percent_text(diagnosis->steps.waiting).s)
				: g_strdup("\t");

		table_add(table, "%s\t%s\t%s\t%" PRId64 " Hz\t%" PRId64 "\t%s",
			  side == BEFORE ? "before" : "after", report->files[side],
			  duration_text((double)diagnosis->run.duration_ns).s,
			  diagnosis->run.frequency_hz,
			  flame_node(comparison->flame, ROOT_NODE)->total[side], steps);
	}
	fputc('\n', out);
	table_print(table, out, report->colour);
}

static void add_shares(struct table *table, const char *name, double before, double after)
{
	if (MAX(before, after) >= MIN_SHOWN_LOSS)
		table_add(table, "%s\t%s\t%s", name, percent_text(before).s, percent_text(after).s);
}

static void print_accounts(FILE *out, const struct diff_report *report)
{
	const struct efficiency *before = &report->comparison->runs[BEFORE].diagnosis->efficiency;
	const struct efficiency *after = &report->comparison->runs[AFTER].diagnosis->efficiency;

	if (!before->workers || !after->workers)
		return;
	struct table *table = table_create("<workers' time\tbefore\tafter");

	add_shares(table, "useful", before->useful, after->useful);
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		add_shares(table, losses[loss].phrase, before->lost[loss], after->lost[loss]);
	if (MAX(before->workers, after->workers) > 1)
		add_shares(table, "(load balance)", before->load_balance, after->load_balance);
	fputc('\n', out);
	table_print(table, out, report->colour);
}

static void add_measure(struct table *table, const char *name, const struct measure *measure)
{
	double growth_ns = measure_growth_ns(measure);
	const char *sign = growth_ns > 0 ? "+" : "";
	g_autofree char *share =
		measure->ns[BEFORE] > 0
			? g_strconcat(sign, percent_text(growth_ns / measure->ns[BEFORE]).s, NULL)
			: g_strdup(growth_ns > 0 ? "new" : "");

	table_add(table, "%s\t%s\t%s\t%s%s\t%s\t%s", name, duration_text(measure->ns[BEFORE]).s,
		  duration_text(measure->ns[AFTER]).s, sign, duration_text(growth_ns).s, share,
		  measure->change ? change_names[measure->change] : "within noise");
}

static void print_steps(FILE *out, const struct diff_report *report)
{
	static const char *const names[STEP_MEASURE_COUNT] = { "mean", "median", "p90",
							       "spread, p10 to p90" };
	struct table *table = table_create("<step time\tbefore\tafter\tchange\t\t<");

	for (int i = 0; i < STEP_MEASURE_COUNT; i++)
		add_measure(table, names[i], &report->comparison->step_times[i]);
	fputc('\n', out);
	table_print(table, out, report->colour);
}

static void print_functions(FILE *out, const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	const GArray *functions = comparison->functions;
	g_autofree char *headings = g_strdup_printf("<CPU time %s\tbefore\tafter\tchange\t\t<",
						    basis_phrases[comparison->basis]);
	struct table *table = table_create(headings);

	for (guint i = 0; i < MIN(functions->len, MAX_FUNCTIONS); i++) {
		const struct function_change *function =
			&g_array_index(functions, struct function_change, i);
		g_autoptr(GString) label = g_string_new(NULL);

		append_label(label, &function->frame);
		if (function->callee)
			g_string_append_printf(label, ", in %s", function->callee);
		if (function->caller)
			g_string_append_printf(label, ", under %s", function->caller);
		add_measure(table, label->str, &function->self);
	}
	add_measure(table, comparison->basis == BASIS_STEP ? "(all but waiting)" : "(all)",
		    &comparison->work);
	fputc('\n', out);
	table_print(table, out, report->colour);
	if (functions->len > MAX_FUNCTIONS)
		fprintf(out, "  --format json has %u more.\n", functions->len - MAX_FUNCTIONS);
}

static const char *const fate_leads[FATE_COUNT] = { "Came:   ", "Went:   ", "Stayed: " };
static const char *const marginal_leads[FATE_COUNT] = {
	[FATE_CAME] = "Only after, maybe by chance: ",
	[FATE_WENT] = "Only before, maybe by chance: ",
};

static void print_findings(FILE *out, const GArray *findings, const char *const *leads)
{
	if (findings->len)
		fputc('\n', out);
	for (guint i = 0; i < MIN(findings->len, MAX_FINDINGS); i++) {
		const struct finding_change *finding =
			&g_array_index(findings, struct finding_change, i);
		g_autoptr(GString) text = g_string_new(finding->text);

		if (finding->fate == FATE_STAYED)
			g_string_append_printf(text, " Before, it cost %s.",
					       percent_text(finding->saving[BEFORE]).s);
		print_paragraph(out, leads[finding->fate], text->str);
	}
	if (findings->len > MAX_FINDINGS)
		fprintf(out, "--format json has %u more.\n", findings->len - MAX_FINDINGS);
}

static void print_caveats(FILE *out, const GArray *caveats, bool of_verdict)
{
	array_each(struct caveat, caveat, caveats)
		if (caveat->of_verdict == of_verdict)
			print_paragraph(out, "", caveat->text);
}

void write_diff_text(FILE *out, const struct diff_report *report)
{
	const struct comparison *comparison = report->comparison;
	g_autofree char *noise = g_strdup_printf(
		"Noise is that of sampling, allowing for %" PRId64 " function%s, and a floor of "
		"%.0f%% for what differs from run to run (--floor).",
		comparison->functions_compared, comparison->functions_compared == 1 ? "" : "s",
		100 * comparison->floor);

	fputs(report->colour ? "\033[1m" : "", out);
	print_paragraph(out, "", comparison->verdict);
	fputs(report->colour ? "\033[0m" : "", out);
	print_caveats(out, comparison->caveats, true);
	print_runs(out, report);
	print_accounts(out, report);
	if (comparison->basis == BASIS_STEP)
		print_steps(out, report);
	print_functions(out, report);
	print_findings(out, comparison->findings, fate_leads);
	print_findings(out, comparison->marginal_findings, marginal_leads);
	fputc('\n', out);
	print_paragraph(out, "", noise);
	print_caveats(out, comparison->caveats, false);
}
