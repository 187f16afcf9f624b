#include "cli/results.h"

#include <unistd.h>

#include "base/outfile.h"

bool results_check(const struct options *options, GError **error)
{
	for (guint i = 0; i < options->outputs->len; i++)
		if (!outfile_check(options->outputs->pdata[i], error))
			return false;
	return true;
}

static bool needs_diagnosis(const struct options *options)
{
	bool needed = options->format->needs_diagnosis;

	for (guint i = 0; i < options->outputs->len; i++)
		needed |= format_of_path(options->outputs->pdata[i], NULL)->needs_diagnosis;
	return needed;
}

static bool write_file(const char *path, const struct report *report, GError **error)
{
	struct outfile file = { 0 };

	if (!outfile_open(&file, path, error))
		return false;
	format_of_path(path, NULL)->write(file.stream, report);
	if (job_check(report->job, error))
		return outfile_commit(&file, error);
	outfile_abandon(&file);
	return false;
}

bool results_write(const struct options *options, const char *const *paths, GError **error)
{
	g_autoptr(job_t) job = job_open(paths, error);
	g_autoptr(diagnosis_t) diagnosis = NULL;
	bool ok = true;

	if (!job)
		return false;
	if (needs_diagnosis(options)) {
		diagnosis = diagnose(job, &options->analysis, error);
		if (!diagnosis)
			return false;
	}
	struct report report = { job, &options->analysis.selection, options->roots,
				 .diagnosis = diagnosis };

	for (guint i = 0; i < options->outputs->len; i++)
		ok &= write_file(options->outputs->pdata[i], &report, ok ? error : NULL);
	report.colour = isatty(STDOUT_FILENO) && !g_getenv("NO_COLOR");
	options->format->write(stdout, &report);
	return stream_finish(stdout, "to standard output", ok ? error : NULL) && ok &&
	       job_check(job, error);
}
