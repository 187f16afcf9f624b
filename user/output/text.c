/* The report for people: one screen, the verdict first. */
#include "base/text.h"

#include <string.h>

#include "output/formats.h"
#include "output/table.h"
#include "output/text_gauges.h"
#include "output/text_pipeline.h"

#define MORE_STRAGGLERS 2
#define SUGGESTION_ROWS 3
#define CPU_ROWS 6
#define THREAD_ROWS 6
#define SITE_ROWS 3
#define SLOW_ROWS 3
#define FUNCTION_ROWS 6
#define WAIT_ROWS 4
#define STACK_FRAMES 4
#define NAME_COLUMNS 40

/* Slow steps that cost less are the machine's usual hiccups. */
#define NOTABLE_SAVING 0.05

#define TIME(ns) duration_text((double)(ns)).s
#define SHARE(part, whole) percent_text(ratio((double)(part), (double)(whole))).s

struct page {
	FILE *out;
	const struct diagnosis *diagnosis;
	bool colour;
};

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

static void print_parts(const struct page *page, const struct straggler *straggler)
{
	const int64_t *part_ns = straggler->parts.ns;
	g_autoptr(GString) text = g_string_new(NULL);

	for (int part = 0; part < PART_COUNT; part++)
		if (part_is_shown(part) && llabs(part_ns[part]) > straggler->late_ns / 100)
			g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
					       part_table[part].name, TIME(part_ns[part]));
	if (straggler->functions->len)
		g_string_append_printf(text, "; code from %" PRId64 " samples", straggler->samples);
	if (straggler->site)
		print_paragraph(page->out, "  Late by: ", text->str);
}

static void print_stack(const struct page *page, const GArray *stack)
{
	g_autoptr(GString) text = g_string_new(NULL);
	guint end = stack->len;

	while (end > 1 && g_str_has_suffix(g_array_index(stack, char *, end - 1), "_[k]"))
		end--;
	for (guint i = end > STACK_FRAMES ? end - STACK_FRAMES : 0; i < end; i++) {
		g_autofree char *name = text_shorten(g_array_index(stack, char *, i), NAME_COLUMNS);

		g_string_append_printf(text, "%s%s", text->len ? " > " : "", name);
	}
	if (text->len)
		print_paragraph(page->out, "  Waits in: ", text->str);
}

static void print_verdict(const struct page *page)
{
	const GArray *stragglers = page->diagnosis->stragglers;

	fputs(page->colour ? "\033[1m" : "", page->out);
	print_paragraph(page->out, "", page->diagnosis->verdict);
	fputs(page->colour ? "\033[0m" : "", page->out);
	if (page->diagnosis->caveat)
		print_paragraph(page->out, "", page->diagnosis->caveat);
	for (guint i = 0; i < MIN(stragglers->len, 1 + MORE_STRAGGLERS); i++) {
		const struct straggler *straggler = &g_array_index(stragglers, struct straggler, i);

		if (i)
			print_paragraph(page->out, "Also: ", straggler->text);
		else
			print_parts(page, straggler);
		print_stack(page, straggler->stack);
	}
	if (stragglers->len > 1 + MORE_STRAGGLERS)
		fprintf(page->out, "And %u more; --format json lists them.\n",
			stragglers->len - 1 - MORE_STRAGGLERS);
}

static void print_suggestions(const struct page *page)
{
	const GArray *suggestions = page->diagnosis->suggestions;

	if (suggestions->len)
		heading(page, "What to try", SUGGESTION_ROWS, suggestions->len);
	for (guint i = 0; i < MIN(suggestions->len, SUGGESTION_ROWS); i++)
		print_paragraph(page->out, "  - ",
				g_array_index(suggestions, struct suggestion, i).text);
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

	if (cpus->len > CPU_ROWS)
		g_array_sort(cpus, by_lateness);
	if (cpus->len)
		heading(page, "Cores", CPU_ROWS, cpus->len);
	g_array_set_size(cpus, MIN(cpus->len, CPU_ROWS));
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
		"<HOST\tTID\t<NAME\tCPU\tSAMPLES\tRUNNING\tRUNNABLE\tBLOCKED\t%s\tCAME LAST",
		page->diagnosis->steps.barriers_seen ? "AT BARRIERS" : "WAITING");
	struct table *table = table_create(headings);

	if (threads->len)
		heading(page, "Threads", THREAD_ROWS, threads->len);
	g_array_sort(threads, by_being_last);
	g_array_set_size(threads, MIN(threads->len, THREAD_ROWS));
	array_each(struct thread_summary, thread, threads)
		table_add(
			table, "%s\t%" PRId64 "\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s\t%s\t%s\t%s",
			host_cell(page, thread->place.host), thread->place.tid, thread->place.name,
			thread->place.cpu, thread->times.samples, TIME(thread->times.running_ns),
			TIME(thread->times.runnable_ns), TIME(thread->times.blocked_ns),
			thread->steps ? TIME(thread->waiting_ns) : "",
			thread->steps ? SHARE(thread->last_ns, thread->steps_ns) : "");
	table_print(table, page->out, page->colour);
}

static void print_sites(const struct page *page)
{
	const GArray *sites = page->diagnosis->sites;
	struct table *table =
		table_create("<ENDING IN\t<KIND\tWORKERS\tSTEPS\tMEDIAN\tWAIT/WORKER\tSERIAL");

	for (guint i = 0; i < MIN(sites->len, SITE_ROWS); i++) {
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
		table_create("SLOW STEP\tTOOK\t<HOST\tLAST TID\tCPU\tLATE BY\t<CAUSE");

	for (guint i = 0; slow->saving >= NOTABLE_SAVING && i < MIN(slow->slowest->len, SLOW_ROWS);
	     i++) {
		const struct slow_step *step = &g_array_index(slow->slowest, struct slow_step, i);

		table_add(table, "%" PRId64 "\t%s\t%s\t%" PRId64 "\t%" PRId64 "\t%s\t%s",
			  step->step, TIME(step->duration_ns), host_cell(page, step->place.host),
			  step->place.tid, step->place.cpu, TIME(step->late_ns),
			  cause_names[step->cause]);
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
		"  %" PRId64 " steps (%s): median %s, 99th percentile %s, longest %s; %" PRId64
		" slow\n",
		steps->count, step_source_names[steps->source], TIME(steps->median_ns),
		TIME(steps->p99_ns), TIME(steps->max_ns), page->diagnosis->slow_steps.count);
	print_sites(page);
	print_slow_steps(page);
}

static void print_functions(const struct page *page)
{
	const GArray *functions = page->diagnosis->functions;
	int64_t samples = page->diagnosis->selected_samples;
	struct table *table = table_create("SELF\tTOTAL\t<FUNCTION\t<IN\t<NOTE");

	if (functions->len)
		heading(page, "Hottest functions", 0, 0);
	for (guint i = 0; i < MIN(functions->len, FUNCTION_ROWS); i++) {
		const struct function_summary *function =
			&g_array_index(functions, struct function_summary, i);
		const char *slash = strrchr(function->module, '/');

		table_add(table, "%s\t%s\t%s\t%s\t%s", SHARE(function->self, samples),
			  SHARE(function->total, samples), function->name,
			  slash ? slash + 1 : function->module,
			  function_spins(function) ? "spins at a barrier" : "");
	}
	table_print(table, page->out, page->colour);
}

static void print_waits(const struct page *page)
{
	const GArray *functions = page->diagnosis->off_cpu;
	struct table *table = table_create("TIME\t<FUNCTION");

	if (functions->len)
		heading(page, "Longest off the CPU", 0, 0);
	for (guint i = 0; i < MIN(functions->len, WAIT_ROWS); i++) {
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

static void add_caveats(GString *text, const struct diagnosis *diagnosis)
{
	const struct sample_totals *samples = &diagnosis->samples;

	if (samples->lost_by_reason.ring_full)
		g_string_append_printf(text, " A full ring lost %" PRId64 ".",
				       samples->lost_by_reason.ring_full);
	if (samples->without_stack)
		g_string_append_printf(text,
				       " A ring ran short, so %" PRId64 " came without a stack.",
				       samples->without_stack);
	if (samples->lost_mappings)
		g_string_append(text,
				" Some mappings were missed, so short processes may lack names.");
	if (diagnosis->selected_samples != samples->kept)
		g_string_append_printf(text,
				       " The filters keep %" PRId64
				       "; cores' and threads' times are of the whole run.",
				       diagnosis->selected_samples);
	if (diagnosis->steps.seen < 1)
		g_string_append_printf(
			text,
			" Barriers came fast and were watched in bursts: %s of steps were seen.",
			percent_text(diagnosis->steps.seen).s);
	if (diagnosis->steps.left_out && diagnosis->steps.source != SOURCE_WINDOW)
		g_string_append_printf(text, " Steps left out as incomplete: %" PRId64 ".",
				       diagnosis->steps.left_out);
	if (diagnosis->fragment_marks_skipped)
		g_string_append_printf(
			text,
			" Fragment markers skipped as unbalanced, nested or cut off: %" PRId64 ".",
			diagnosis->fragment_marks_skipped);
	if (diagnosis->lost_marks)
		g_string_append_printf(text,
				       " Marks and readings lost to a full ring: %" PRId64 ".",
				       diagnosis->lost_marks);
	if (diagnosis->readings_skipped)
		g_string_append_printf(
			text, " Readings skipped as there were too many gauges: %" PRId64 ".",
			diagnosis->readings_skipped);
	if (!diagnosis->run.finished)
		g_string_append(text,
				" The recording was not finished, and may lack its last second.");
	array_each(struct unnamed_file, file, diagnosis->unnamed) {
		if (2 * file->waiting > file->samples) /* a name would only confirm that it spins */
			continue;
		g_string_append_printf(
			text,
			" %s of samples have no name in %s: install its -dbgsym or "
			"-debuginfo package, or set DEBUGINFOD_URLS, and record again.",
			SHARE(file->samples, diagnosis->selected_samples), file->module);
		break;
	}
}

static void print_trust(const struct page *page)
{
	const struct sample_totals *samples = &page->diagnosis->samples;
	const struct run_summary *run = &page->diagnosis->run;
	g_autoptr(GString) text = g_string_new(NULL);

	heading(page, "How far to trust it", 0, 0);
	g_string_printf(text,
			"%" PRId64 " samples in %s at %" PRId64 " Hz: %" PRId64 " lost, %" PRId64
			" truncated, ",
			samples->taken, TIME(run->duration_ns), run->frequency_hz, samples->lost,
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
	add_caveats(text, page->diagnosis);
	print_paragraph(page->out, "  ", text->str);
}

void write_text(FILE *out, const struct report *report)
{
	struct page page = { out, report->diagnosis, report->colour };

	print_verdict(&page);
	print_suggestions(&page);
	print_cpus(&page);
	print_threads(&page);
	print_steps(&page);
	print_gauges(out, page.diagnosis, page.colour);
	if (report->diagnosis->pipeline.steps) {
		heading(&page, "Pipeline", 0, 0);
		print_pipeline(out, report->diagnosis, report->colour);
	}
	print_functions(&page);
	print_waits(&page);
	print_trust(&page);
}
