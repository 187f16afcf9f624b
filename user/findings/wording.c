#include "findings/wording.h"

#define NAME_COLUMNS 60
#define FUNCTIONS_NAMED 2

/* Of the run. A target that ran for less was idle. */
#define MIN_BUSY_SHARE 0.10

const char *short_name(struct diagnosis *diagnosis, const char *name)
{
	g_autofree char *shortened = g_strdelimit(text_shorten(name, NAME_COLUMNS), "`", '\'');

	return diagnosis_text(diagnosis, shortened);
}

const char *thread_in_words(struct diagnosis *diagnosis, const struct place *place)
{
	const char *name = short_name(diagnosis, place->name);

	if (place->rank == NO_VALUE)
		return diagnosis_format(diagnosis, "thread %" PRId64 " (%s)", place->tid, name);
	if (place->tid == place->pid)
		return diagnosis_format(diagnosis, "rank %" PRId64 " (thread %" PRId64 ", %s)",
					place->rank, place->tid, name);
	return diagnosis_format(diagnosis, "thread %" PRId64 " (%s) of rank %" PRId64, place->tid,
				name, place->rank);
}

const char *in_functions(struct diagnosis *diagnosis, const GArray *functions)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (guint i = 0; i < MIN(functions->len, FUNCTIONS_NAMED); i++)
		g_string_append_printf(text, "%s%s", i ? " and " : " in ",
				       short_name(diagnosis, g_array_index(functions, char *, i)));
	return diagnosis_text(diagnosis, text->str);
}

const char *as_sentence(struct diagnosis *diagnosis, const char *clause)
{
	return diagnosis_format(diagnosis, "%c%s", g_ascii_toupper(*clause), clause + 1);
}

const char *where_blocked(struct diagnosis *diagnosis, const char *lead)
{
	const struct blocking *blocking = &diagnosis->blocking;

	if (!blocking->function)
		return "";
	return diagnosis_format(
		diagnosis, " %s most in %s%s%s.", lead, short_name(diagnosis, blocking->function),
		blocking->call ? ", in " : "", short_name(diagnosis, blocking->call ?: ""));
}

static const char *about_turns(struct diagnosis *diagnosis)
{
	if (diagnosis->steps.workers <= diagnosis->run.cpus)
		return "";
	return diagnosis_format(diagnosis, " They take turns on %" PRId64 " CPUs.",
				diagnosis->run.cpus);
}

const char *about_slow_steps(struct diagnosis *diagnosis)
{
	const struct slow_steps *slow = &diagnosis->slow_steps;

	return diagnosis_format(
		diagnosis,
		"No steady straggler, but %" PRId64 " of %" PRId64
		" steps are slow, and cost %s of the time. The last worker in each %s%s.%s",
		slow->count, diagnosis->steps.count, PERCENT(slow->saving),
		causes[slow->cause].phrase, in_functions(diagnosis, slow->functions),
		about_turns(diagnosis));
}

const char *about_waiting(struct diagnosis *diagnosis)
{
	const struct step_summary *steps = &diagnosis->steps;

	if (steps->pattern == PATTERN_ROTATING)
		return diagnosis_format(diagnosis,
					"No straggler: workers wait for %s of the time, but no one "
					"worker or core is late beyond chance.%s",
					PERCENT(steps->waiting), about_turns(diagnosis));
	return diagnosis_format(diagnosis,
				"No straggler: the %" PRId64
				" workers arrive together, and wait for %s of the time.%s",
				steps->workers, PERCENT(steps->waiting), about_turns(diagnosis));
}

const char *about_short_run(struct diagnosis *diagnosis)
{
	return diagnosis_format(diagnosis, "Too short to judge: the run ended after %s.",
				DURATION(diagnosis->run.duration_ns));
}

static bool is_beyond_the_end(const struct analysis *analysis)
{
	return analysis->job->readers[0]->narrowed && !analysis->diagnosis->run.duration_ns;
}

const char *why_no_samples(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	int64_t running_ns = 0;

	if (diagnosis->samples.kept || diagnosis->run.event || is_beyond_the_end(analysis))
		return NULL;
	array_each(struct thread_summary, thread, diagnosis->threads)
		running_ns += thread->times.running_ns;
	if (diagnosis->samples.lost)
		return "No samples: all were lost. Lower -F.";
	if (!diagnosis->threads->len)
		return "No samples: no thread belonged to the target.";
	if (running_ns && diagnosis->run.duration_ns < MIN_JUDGED_NS)
		return about_short_run(diagnosis);
	if (ratio((double)running_ns, (double)diagnosis->run.duration_ns) > MIN_BUSY_SHARE)
		return diagnosis_format(
			diagnosis,
			"No samples: the target ran for only %s. Run for longer, or raise -F.",
			DURATION(running_ns));
	return diagnosis->run.wall
		       ? "The target was idle: all its time was off the CPU."
		       : "No samples: the target was idle. --wall shows where it waits.";
}

const char *why_none_pass_filters(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	if (!is_beyond_the_end(analysis) &&
	    (!selection_has_filters(analysis->selection) || diagnosis->selected_samples ||
	     diagnosis->off_cpu->len || !diagnosis->coverage.complete ||
	     !job_has_samples(analysis->job)))
		return NULL;
	g_autofree char *why = selection_why_empty(analysis->job, analysis->selection);

	return diagnosis_text(diagnosis, why);
}

void say(GString *text, const char *format, ...)
{
	va_list arguments;

	if (text->len)
		g_string_append_c(text, ' ');
	va_start(arguments, format);
	g_string_append_vprintf(text, format, arguments);
	va_end(arguments);
}
