#include "cli/results.h"

#include <string.h>
#include <unistd.h>

#include "base/privilege.h"
#include "report/cache.h"

char *results_path(const char *pattern, int64_t unix_ns)
{
	g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ns / NS_PER_S);
	g_autofree char *seconds = g_date_time_format(time, "%Y%m%dT%H%M%S");
	g_autofree char *host = g_strdelimit(g_strdup(g_get_host_name()), "/", '_');
	GString *path = g_string_new(NULL);

	for (const char *at = pattern; *at; at++) {
		int code = *at == '%' && at[1] && strchr("hpt%", at[1]) ? *++at : 0;

		if (code == 'h')
			g_string_append(path, host);
		else if (code == 'p')
			g_string_append_printf(path, "%d", getpid());
		else if (code == 't')
			g_string_append_printf(path, "%s.%03dZ", seconds,
					       (int)(unix_ns % NS_PER_S / NS_PER_MS));
		else
			g_string_append_c(path, *at);
	}
	return g_string_free(path, false);
}

bool results_check(const struct options *options, GError **error)
{
	for (guint i = 0; i < options->outputs->len; i++) {
		g_autofree char *path = results_path(options->outputs->pdata[i], 0);

		if (!outfile_check(path, 1, error))
			return false;
	}
	return true;
}

enum needs results_needs(const struct options *options)
{
	const struct selection *selection = &options->analysis.selection;
	bool by_steps = options->roots & (BY_STEP | BY_FRAGMENT) || selection->steps ||
			selection->slow_steps || selection->critical;
	enum needs needs = MAX(options->format->needs, by_steps ? NEEDS_STEPS : NEEDS_STACKS);

	for (guint i = 0; i < options->outputs->len; i++)
		needs = MAX(needs, format_of_path(options->outputs->pdata[i], NULL)->needs);
	return needs;
}

void results_warn(const GArray *caveats, enum needs needs)
{
	/* With the reader gone, nobody is left to be misled. */
	if (ferror(stdout))
		return;
	array_each(struct caveat, caveat, caveats)
		if (!caveat->of_steps || needs >= NEEDS_STEPS)
			warn_once("%s", caveat->text);
}

static struct diagnosis *diagnose_for(struct job *job, const struct options *options,
				      bool use_cache, GError **error)
{
	struct diagnose_options how = options->analysis;

	how.only_stacks_recorded = options->session.only_stacks;
	if (results_needs(options) != NEEDS_DIAGNOSIS)
		return diagnose_briefly(job, &how, error);
	return (use_cache ? diagnose_cached : diagnose)(job, &how, error);
}

static FILE *open_own(void *context, guint index, GError **error)
{
	struct own_files *own = context;
	g_autofree char *path = results_path(own->options->outputs->pdata[index], own->unix_ns);

	return outfile_open(&own->file, path, error) ? own->file.stream : NULL;
}

static bool close_own(void *context, bool complete, GError **error)
{
	struct own_files *own = context;

	if (complete)
		return outfile_commit(&own->file, error);
	outfile_abandon(&own->file);
	return false;
}

struct output_files results_own_files(struct own_files *own)
{
	return (struct output_files){ .open = open_own, .close = close_own, .context = own };
}

void results_drop_privilege(const struct options *options)
{
	g_autoptr(GPtrArray) outputs = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < options->outputs->len; i++)
		g_ptr_array_add(outputs, results_path(options->outputs->pdata[i], 0));
	g_ptr_array_add(outputs, NULL);
	privilege_drop((const char *const *)options->files->pdata,
		       (const char *const *)outputs->pdata);
}

static bool write_file(const struct options *options, guint index, struct output_files files,
		       const struct report *report, GError **error)
{
	FILE *stream = files.open(files.context, index, error);

	if (!stream)
		return false;
	format_of_path(options->outputs->pdata[index], NULL)->write(stream, report);
	bool complete = job_check(report->job, error);

	return files.close(files.context, complete, complete ? error : NULL);
}

/* What a later `report` asks for first has no filters. */
static void fill_cache(struct job *job, const struct options *options)
{
	struct diagnose_options plain = { .threads = options->analysis.threads,
					  .deadline_ns = options->analysis.deadline_ns };
	bool narrowed = job->readers[0]->narrowed;
	g_autoptr(job_t) whole =
		narrowed ? job_open((const char *[]){ job->readers[0]->path, NULL }, NULL) : NULL;
	G_GNUC_UNUSED g_autoptr(diagnosis_t) diagnosis =
		whole || !narrowed ? diagnose_cached(whole ?: job, &plain, NULL) : NULL;
}

bool results_write(const struct options *options, struct job *job, struct output_files files,
		   bool use_cache, GError **error)
{
	selection_narrow(&options->analysis.selection, job);
	g_autoptr(diagnosis_t) diagnosis = diagnose_for(job, options, use_cache, error);
	bool ok = true;

	if (!diagnosis)
		return false;
	struct report report = { job,
				 &options->analysis.selection,
				 options->roots,
				 .diagnosis = diagnosis,
				 .use_cache = use_cache,
				 .rows = (guint)options->rows };

	for (guint i = 0; i < options->outputs->len; i++)
		ok &= write_file(options, i, files, &report, ok ? error : NULL);
	report.colour = stream_takes_colour(stdout);
	show_status(NULL);
	options->format->write(stdout, &report);
	ok &= stream_finish(stdout, "to standard output", ok ? error : NULL);
	if (options->format->needs != NEEDS_DIAGNOSIS)
		results_warn(diagnosis->caveats, options->roots & (BY_STEP | BY_FRAGMENT)
							 ? NEEDS_STEPS
							 : options->format->needs);
	if (use_cache && options->eager)
		fill_cache(job, options);
	return ok && job_check(job, error);
}
