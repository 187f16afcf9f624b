#include <signal.h>
#include <stdlib.h>

#include "base/outfile.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/results.h"
#include "compare/compare.h"
#include "output/diff.h"
#include "report/cache.h"

static const struct diff_format {
	const char *name;
	void (*write)(FILE *out, const struct diff_report *report);
} diff_formats[] = {
	{ "text", write_diff_text },
	{ "json", write_diff_json },
	{ "folded", write_diff_folded },
	{ "svg", write_diff_svg },
};

static const struct diff_format *diff_format_of(const struct format *format, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(diff_formats); i++)
		if (g_str_equal(diff_formats[i].name, format->name))
			return &diff_formats[i];
	fail_usage(error, "a diff cannot be written as %s; choose text, json, folded or svg",
		   format->name);
	return NULL;
}

static bool check_call(const struct options *options, GError **error)
{
	if (options->files->len != SIDES)
		return fail_usage(error, "diff compares two recordings; name the earlier one, "
					 "then the later");
	if (options->recording)
		return fail_usage(error, "diff makes no recording; drop -o %s", options->recording);
	for (guint i = 0; i < options->outputs->len; i++)
		if (!diff_format_of(format_of_path(options->outputs->pdata[i], NULL), error))
			return false;
	return diff_format_of(options->format, error) && results_check(options, error);
}

static bool write_file(const char *pattern, const struct diff_report *report, GError **error)
{
	g_autofree char *path = results_path(pattern, g_get_real_time() * NS_PER_US);
	struct outfile file = { 0 };

	if (!outfile_open(&file, path, error))
		return false;
	diff_format_of(format_of_path(pattern, NULL), NULL)->write(file.stream, report);
	return outfile_commit(&file, error);
}

static bool show(const struct options *options, const struct comparison *comparison, GError **error)
{
	g_autofree char *before = text_clean(options->files->pdata[BEFORE], -1);
	g_autofree char *after = text_clean(options->files->pdata[AFTER], -1);
	struct diff_report report = { comparison, .files = { before, after } };
	bool ok = true;

	for (guint i = 0; i < options->outputs->len; i++)
		ok &= write_file(options->outputs->pdata[i], &report, ok ? error : NULL);
	report.colour = stream_takes_colour(stdout);
	diff_format_of(options->format, NULL)->write(stdout, &report);
	ok &= stream_finish(stdout, "to standard output", ok ? error : NULL);
	if (options->format->needs == NEEDS_STACKS)
		results_warn(comparison->caveats, NEEDS_STACKS);
	return ok;
}

static bool compare_jobs(const struct options *options, struct job *before, struct job *after,
			 GError **error)
{
	__auto_type examine = options->no_cache ? diagnose : diagnose_cached;
	g_autoptr(diagnosis_t) first = examine(before, &options->analysis, error);
	g_autoptr(diagnosis_t) second = first ? examine(after, &options->analysis, error) : NULL;

	if (!second)
		return false;
	g_autoptr(comparison_t) comparison =
		comparison_create((struct compared_run[]){ { before, first }, { after, second } },
				  &options->analysis.selection, options->noise_floor);

	return job_check(before, error) && job_check(after, error) &&
	       show(options, comparison, error);
}

static struct job *open_side(const struct options *options, enum side side, GError **error)
{
	struct job *job = job_open((const char *[]){ options->files->pdata[side], NULL }, error);

	if (job && *job_run(job, 0)->event) {
		fail_usage(error, "%s has samples of %s, and diff compares time; record without -e",
			   job->readers[0]->path, job_run(job, 0)->event);
		g_clear_pointer(&job, job_close);
	}
	if (job)
		selection_narrow(&options->analysis.selection, job);
	return job;
}

int run_diff(struct options *options, GError **error)
{
	signal(SIGPIPE, SIG_IGN);
	if (!check_call(options, error))
		return EXIT_FAILURE;
	results_drop_privilege(options);
	g_autoptr(job_t) before = open_side(options, BEFORE, error);
	g_autoptr(job_t) after = before ? open_side(options, AFTER, error) : NULL;

	return after && compare_jobs(options, before, after, error) ? EXIT_SUCCESS : EXIT_FAILURE;
}
