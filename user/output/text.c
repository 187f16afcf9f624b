/* The report for people: one screen, the verdict first. */
#include "base/text.h"

#include <string.h>

#include "output/formats.h"
#include "output/rank_cell.h"
#include "output/table.h"
#include "output/text_account.h"
#include "output/text_gauges.h"
#include "output/text_pipeline.h"

#define FINDING_ROWS 5
#define CPU_ROWS 6
#define THREAD_ROWS 6
#define SITE_ROWS 3
#define SLOW_ROWS 3
#define FUNCTION_ROWS 6
#define CALL_PATH_ROWS 5
#define PATH_ROWS 4
#define WAIT_ROWS 4
#define GAUGE_ROWS 3

#define CALL_PATH_COLUMNS 76

/* Slow steps that cost less are the machine's usual hiccups. */
#define NOTABLE_SAVING 0.05

#define TIME(ns) duration_text((double)(ns)).s
#define SHARE(part, whole) percent_text(ratio((double)(part), (double)(whole))).s

struct page {
	FILE *out;
	const struct diagnosis *diagnosis;
	bool colour;
	guint rows;
};

static guint rows_or(const struct page *page, guint usual)
{
	return page->rows ?: usual;
}

static void heading(const struct page *page, const char *title, guint shown, guint count)
{
	fprintf(page->out, page->colour ? "\n\033[1m%s\033[0m" : "\n%s", title);
	if (shown < count)
		fprintf(page->out, " (%u of %u)", shown, count);
	fputc('\n', page->out);
}

static const char *host_cell(const struct page *page, const char *host)
{
	return page->diagnosis->run.hosts > 1 ? host : "";
}

static void print_findings(const struct page *page)
{
	const GArray *findings = page->diagnosis->findings;

	for (guint i = 0; i < MIN(findings->len, FINDING_ROWS); i++) {
		const struct finding *finding = &g_array_index(findings, struct finding, i);

		if (i)
			print_paragraph(page->out, "Also: ", finding->text);
		array_each(const char *, line, finding->details)
			print_paragraph(page->out, "  ", *line);
	}
	if (findings->len > FINDING_ROWS)
		fprintf(page->out, "And %u more; --format json lists them.\n",
			findings->len - FINDING_ROWS);
}

static void print_caveats(const struct page *page, bool of_verdict)
{
	array_each(struct caveat, caveat, page->diagnosis->caveats)
		if (caveat->of_verdict == of_verdict &&
		    !g_str_equal(caveat->text, page->diagnosis->verdict))
			print_paragraph(page->out, of_verdict ? "" : "  - ", caveat->text);
}

static void print_verdict(const struct page *page)
{
	fputs(page->colour ? "\033[1m" : "", page->out);
	print_paragraph(page->out, "", page->diagnosis->verdict);
	fputs(page->colour ? "\033[0m" : "", page->out);
	print_findings(page);
	print_caveats(page, true);
}

static void print_advice(const struct page *page)
{
	const GArray *findings = page->diagnosis->findings;

	if (findings->len)
		heading(page, "What to try", FINDING_ROWS, findings->len);
	for (guint i = 0; i < MIN(findings->len, FINDING_ROWS); i++)
		print_paragraph(page->out, "  - ",
				g_array_index(findings, struct finding, i).suggestion.text);
}

static int by_lateness(const void *first, const void *second)
{
	const struct cpu_summary *a = first, *b = second;

	return a->late_ns != b->late_ns ? COMPARE(b->late_ns, a->late_ns)
					: COMPARE(b->times.runnable_ns, a->times.runnable_ns);
}

static void print_cpus(const struct page *page)
{
	g_autoptr(GArray) cpus = g_array_copy(page->diagnosis->cpus);
	struct table *table = table_create("<HOST\tCPU\tSAMPLES\tRUNNING\tRUNNABLE\tLATE BY");

	if (cpus->len > rows_or(page, CPU_ROWS))
		g_array_sort(cpus, by_lateness);
	if (cpus->len)
		heading(page, "Cores", rows_or(page, CPU_ROWS), cpus->len);
	g_array_set_size(cpus, MIN(cpus->len, rows_or(page, CPU_ROWS)));
	array_each(struct cpu_summary, cpu, cpus)
		table_add(table, "%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s\t%s",
			  host_cell(page, cpu->host), cpu->cpu, cpu->times.samples,
			  TIME(cpu->times.running_ns), TIME(cpu->times.runnable_ns),
			  cpu->steps ? TIME(MAX(cpu->late_ns, 0)) : "");
	table_print(table, page->out, page->colour);
}

static int by_being_last(const void *first, const void *second)
{
	const struct thread_summary *a = first, *b = second;

	return COMPARE(b->last_ns, a->last_ns);
}

static void print_threads(const struct page *page)
{
	g_autoptr(GArray) threads = g_array_copy(page->diagnosis->threads);
	g_autofree char *headings = g_strdup_printf(
		"<HOST\tRANK\tTID\t<NAME\tCPU\tSAMPLES\tRUNNING\tRUNNABLE\tBLOCKED\tUSEFUL\t%"
		"s\tCAME "
		"LAST",
		page->diagnosis->steps.barriers_seen && !page->diagnosis->steps.iterations
			? "AT BARRIERS"
			: "WAITING");
	struct table *table = table_create(headings);

	if (threads->len)
		heading(page, "Threads", rows_or(page, THREAD_ROWS), threads->len);
	g_array_sort(threads, by_being_last);
	g_array_set_size(threads, MIN(threads->len, rows_or(page, THREAD_ROWS)));
	array_each(struct thread_summary, thread, threads)
		table_add(table,
			  "%s\t%s\t%" PRId64 "\t%s\t%" PRId64 "\t%" PRId64
			  "\t%s\t%s\t%s\t%s\t%s\t%s",
			  host_cell(page, thread->place.host), rank_cell(&thread->place).s,
			  thread->place.tid, thread->place.name, thread->place.cpu,
			  thread->times.samples, TIME(thread->times.running_ns),
			  TIME(thread->times.runnable_ns), TIME(thread->times.blocked_ns),
			  thread->useful == NO_VALUE ? "" : percent_text(thread->useful).s,
			  thread->steps ? TIME(thread->waiting_ns) : "",
			  thread->steps ? SHARE(thread->last_ns, thread->steps_ns) : "");
	table_print(table, page->out, page->colour);
}

static void print_sites(const struct page *page)
{
	const GArray *sites = page->diagnosis->sites;
	struct table *table =
		table_create("<ENDING IN\t<KIND\tWORKERS\tSTEPS\tMEDIAN\tWAIT/WORKER\tSERIAL");

	for (guint i = 0; i < MIN(sites->len, rows_or(page, SITE_ROWS)); i++) {
		const struct site_summary *site = &g_array_index(sites, struct site_summary, i);

		table_add(table, "%s\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s\t%s", site->name,
			  step_source_names[site->source], site->workers, site->steps,
			  TIME(site->median_ns), TIME(site->lost_ns), TIME(site->serial_ns));
	}
	table_print(table, page->out, page->colour);
}

static void print_slow_steps(const struct page *page)
{
	const struct slow_steps *slow = &page->diagnosis->slow_steps;
	struct table *table =
		table_create("SLOW STEP\tTOOK\t<HOST\tRANK\tLAST TID\tCPU\tLATE BY\t<CAUSE");

	for (guint i = 0; slow->saving >= NOTABLE_SAVING &&
			  i < MIN(slow->slowest->len, rows_or(page, SLOW_ROWS));
	     i++) {
		const struct slow_step *step = &g_array_index(slow->slowest, struct slow_step, i);

		table_add(table, "%" PRId64 "\t%s\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s",
			  step->step, TIME(step->duration_ns), host_cell(page, step->place.host),
			  rank_cell(&step->place).s, step->place.tid, step->place.cpu,
			  TIME(step->late_ns), causes[step->cause].name);
	}
	table_print(table, page->out, page->colour);
}

static void print_steps(const struct page *page)
{
	const struct step_summary *steps = &page->diagnosis->steps;

	if (!steps->count)
		return;
	heading(page, "Steps", 0, 0);
	if (steps->source == SOURCE_WINDOW) {
		fprintf(page->out, "  %" PRId64 " windows of %s\n", steps->count,
			TIME(page->diagnosis->run.window_ns));
		return;
	}
	fprintf(page->out,
		"  %" PRId64 " steps (%s%s): median %s, 99th percentile %s, longest %s; %" PRId64
		" slow",
		steps->count, step_source_names[steps->source],
		steps->iterations ? " iterations" : "", TIME(steps->median_ns), TIME(steps->p99_ns),
		TIME(steps->max_ns), page->diagnosis->slow_steps.count);
	if (steps->left_out)
		fprintf(page->out, ", %" PRId64 " left out", steps->left_out);
	fputc('\n', page->out);
	print_sites(page);
	print_slow_steps(page);
}

static const char *file_of(const char *module)
{
	const char *slash = strrchr(module, '/');

	return slash ? slash + 1 : module;
}

static void print_path(const struct page *page)
{
	const struct path_summary *path = &page->diagnosis->path;

	if (!path->functions->len || path->trust == PATH_ABSENT ||
	    page->diagnosis->efficiency.workers < 2)
		return;
	heading(page, "On the critical path", 0, 0);
	if (path->trust != PATH_SOUND) {
		print_paragraph(page->out, "  ", why_path_is_unsure(path->trust));
		return;
	}
	struct table *table = table_create("OF PATH\tOF ALL\t<FUNCTION\t<IN\t<NOTE");

	for (guint i = 0; i < MIN(path->functions->len, rows_or(page, PATH_ROWS)); i++) {
		const struct path_function *function =
			&g_array_index(path->functions, struct path_function, i);

		table_add(table, "%s\t%s\t%s\t%s\t%s", percent_text(function->path).s,
			  function->asleep ? "" : percent_text(function->samples).s, function->name,
			  file_of(function->module), function->asleep ? "asleep" : "");
	}
	table_print(table, page->out, page->colour);
}

static void print_functions(const struct page *page)
{
	const GArray *functions = page->diagnosis->functions;
	int64_t samples = page->diagnosis->selected_samples;
	struct table *table = table_create("SELF\tTOTAL\t<FUNCTION\t<IN\t<NOTE");

	if (functions->len)
		heading(page, "Hottest functions", 0, 0);
	for (guint i = 0; i < MIN(functions->len, rows_or(page, FUNCTION_ROWS)); i++) {
		const struct function_summary *function =
			&g_array_index(functions, struct function_summary, i);

		table_add(table, "%s\t%s\t%s\t%s\t%s", SHARE(function->self, samples),
			  SHARE(function->total, samples), function->name,
			  file_of(function->module), function_spins(function) ? "spinning" : "");
	}
	table_print(table, page->out, page->colour);
}

/* As many of its innermost frames as fit. */
static char *call_path_text(const struct call_path *path)
{
	GString *text = g_string_new(NULL);
	int64_t shown = 0;

	for (guint i = path->frames->len; i--; shown++) {
		g_autofree char *name =
			text_shorten(g_array_index(path->frames, char *, i), CALL_PATH_COLUMNS / 2);

		if (shown && text->len + strlen(name) > CALL_PATH_COLUMNS)
			break;
		g_string_prepend(g_string_prepend(text, shown ? " > " : ""), name);
	}
	return g_string_free(g_string_prepend(text, shown < path->depth ? "… " : ""), false);
}

/* A parallel job's finding names its own code, and its report fills the screen already. */
static void print_call_paths(const struct page *page)
{
	const GArray *paths = page->diagnosis->call_paths;
	int64_t samples = page->diagnosis->selected_samples;
	bool explained = page->diagnosis->findings->len && page->diagnosis->efficiency.workers > 1;

	if (!page->rows && (paths->len < 2 || explained))
		return;
	struct table *table = table_create("SELF\tTOTAL\t<PATH");

	if (paths->len)
		heading(page, "Heaviest call paths", 0, 0);
	for (guint i = 0; i < MIN(paths->len, rows_or(page, CALL_PATH_ROWS)); i++) {
		const struct call_path *path = &g_array_index(paths, struct call_path, i);
		g_autofree char *text = call_path_text(path);

		table_add(table, "%s\t%s\t%s", SHARE(path->self, samples),
			  SHARE(path->total, samples), text);
	}
	table_print(table, page->out, page->colour);
}

static void print_waits(const struct page *page)
{
	const GArray *functions = page->diagnosis->off_cpu;
	struct table *table = table_create("TIME\t<FUNCTION");

	if (functions->len)
		heading(page, "Longest off the CPU", 0, 0);
	for (guint i = 0; i < MIN(functions->len, rows_or(page, WAIT_ROWS)); i++) {
		const struct function_summary *function =
			&g_array_index(functions, struct function_summary, i);

		table_add(table, "%s\t%s%s%s",
			  TIME((double)function->self * NS_PER_S /
			       (double)page->diagnosis->run.frequency_hz),
			  function->name, function->call ? ", in " : "",
			  function->call ? function->call : "");
	}
	table_print(table, page->out, page->colour);
}

static void print_trust(const struct page *page)
{
	const struct sample_totals *samples = &page->diagnosis->samples;
	const struct run_summary *run = &page->diagnosis->run;
	g_autofree char *rate = rate_text(run->frequency_hz, run->event ?: "", run->event_period);
	g_autoptr(GString) text = g_string_new(NULL);

	heading(page, "How far to trust it", 0, 0);
	g_string_printf(text,
			"%" PRId64 " samples in %s %s: %" PRId64 " lost, %" PRId64 " truncated, ",
			samples->taken, TIME(run->duration_ns), rate, samples->lost,
			samples->kept - samples->complete);
	if (g_str_equal(run->order, "fixed"))
		g_string_append(text, "none dealt (fixed order).");
	else
		g_string_append_printf(text, "%s dealt in shuffled order.",
				       SHARE(samples->dealt, samples->kept));
	g_string_append_printf(
		text, " The profiler used %s of CPU, and at most %s of its %s of rings.",
		TIME(run->own_cpu_ns), bytes_text((double)page->diagnosis->rings.peak_bytes).s,
		bytes_text((double)page->diagnosis->rings.size_bytes).s);
	print_paragraph(page->out, "  ", text->str);
	print_caveats(page, false);
}

void write_text(FILE *out, const struct report *report)
{
	struct page page = { .out = out,
			     .diagnosis = report->diagnosis,
			     .colour = report->colour,
			     .rows = report->rows };

	print_verdict(&page);
	if (page.diagnosis->efficiency.workers) {
		heading(&page, "Where the time went", 0, 0);
		print_account(out, &page.diagnosis->efficiency);
	}
	print_advice(&page);
	print_cpus(&page);
	print_threads(&page);
	print_steps(&page);
	print_gauges(out, page.diagnosis, rows_or(&page, GAUGE_ROWS), page.colour);
	if (report->diagnosis->pipeline.steps) {
		heading(&page, "Pipeline", 0, 0);
		print_pipeline(out, report->diagnosis, report->colour);
	}
	print_path(&page);
	print_functions(&page);
	print_call_paths(&page);
	print_waits(&page);
	print_trust(&page);
}
