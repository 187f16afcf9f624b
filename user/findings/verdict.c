/* Says in plain sentences what was found. */
#include "base/text.h"
#include "findings/findings.h"

#define FUNCTION_COLUMNS 60
#define FUNCTIONS_NAMED 2

/* Of the time in steps; less is not worth leading a report with. */
#define NOTABLE_SHARE 0.10

static void say_functions(GString *text, const GArray *functions)
{
	for (guint i = 0; i < MIN(functions->len, FUNCTIONS_NAMED); i++) {
		g_autofree char *name =
			text_shorten(g_array_index(functions, const char *, i), FUNCTION_COLUMNS);

		g_string_append_printf(text, "%s%s", i ? " and " : " in ", name);
	}
}

static void say_delayed_by(GString *text, const struct straggler *straggler)
{
	static const char *const roles[ROLE_COUNT] = {
		[ROLE_OUTSIDE] = "",
		[ROLE_TARGET] = ", which is part of the target",
		[ROLE_PROFILER] = ", this profiler itself",
	};

	if (!straggler->delayed_by)
		return;
	if (straggler->delayed_by_pid && straggler->delayed_by_pid == straggler->place.pid) {
		g_string_append(text, " by another thread of its process");
		/* Of threads that take turns on a CPU, one can be both worst off and worst. */
		if (straggler->delayed_by_tid != straggler->place.tid)
			g_string_append_printf(text, ", %" PRId64 " (%s)",
					       straggler->delayed_by_tid, straggler->delayed_by);
		return;
	}
	g_string_append_printf(text, " by %s", straggler->delayed_by);
	if (straggler->delayed_by_pid)
		g_string_append_printf(text, " (PID %" PRId64 ")", straggler->delayed_by_pid);
	g_string_append(text, roles[straggler->delayed_by_role]);
}

static void say_lateness(GString *text, const struct diagnosis *diagnosis,
			 const struct straggler *straggler)
{
	__auto_type late = duration_text((double)straggler->late_ns);

	if (!straggler->site)
		g_string_append_printf(text, ", and waits %s in every %s to run.", late.s,
				       duration_text((double)diagnosis->run.window_ns).s);
	else if (straggler->pattern == PATTERN_RARE)
		g_string_append_printf(text, ", and arrives %s late in %" PRId64 " slow steps.",
				       late.s, straggler->steps);
	else if (2 * straggler->steps <= diagnosis->steps.count)
		g_string_append_printf(text,
				       ", and is %s late on average in %" PRId64 " of the steps.",
				       late.s, straggler->steps);
	else
		g_string_append_printf(text, ", and is %s late on average.", late.s);
}

static void say_saving(GString *text, const struct straggler *straggler)
{
	if (straggler->cause == CAUSE_MORE_WORK || straggler->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
		g_string_append_printf(text,
				       " Doing away with the excess would save %s of the time, and "
				       "sharing it out %s.",
				       percent_text(straggler->saving).s,
				       percent_text(straggler->shared_saving).s);
	else
		g_string_append_printf(text, " Mending that would save %s%s of the time.",
				       straggler->site ? "" : "up to ",
				       percent_text(straggler->saving).s);
}

/* With a recorder around each rank, what the analysis calls a host is only a part of one. */
static bool is_whole_host(const struct job *job, const char *name)
{
	int recordings = 0;

	for (uint32_t host = 0; host < job->hosts; host++)
		recordings += g_str_equal(job_run(job, host)->host, name);
	return recordings == 1;
}

static char *describe(const struct analysis *analysis, const struct straggler *straggler)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;
	const struct place *place = &straggler->place;
	GString *text = g_string_new(NULL);
	g_autofree char *host =
		diagnosis->run.hosts > 1 ? g_strconcat(" of ", place->host, NULL) : g_strdup("");

	if (straggler->kind == KIND_HOST && is_whole_host(analysis->job, place->host))
		g_string_printf(text,
				"Host %s holds the job back: on its CPU %" PRId64
				", thread %" PRId64 " (%s) ",
				place->host, place->cpu, place->tid, place->name);
	else if (straggler->kind == KIND_CPU)
		g_string_printf(text,
				"CPU %" PRId64 "%s holds the job back: there, thread %" PRId64
				" (%s) ",
				place->cpu, host, place->tid, place->name);
	else
		g_string_printf(text,
				"Thread %" PRId64 " (%s) on CPU %" PRId64
				"%s holds the job back: it ",
				place->tid, place->name, place->cpu, host);
	g_string_append(text, cause_phrases[straggler->cause]);
	say_delayed_by(text, straggler);
	if (straggler->cause != CAUSE_SLOW_CORE)
		say_functions(text, straggler->functions);
	say_lateness(text, diagnosis, straggler);
	say_saving(text, straggler);
	if (straggler->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
		g_string_append(
			text, " It stayed on one CPU and ran the same code as the others, so more "
			      "work and a slow core look alike: run it with its CPU swapped with "
			      "another worker's, and see whether the lateness moves.");
	return g_string_free(text, false);
}

static void say_balance(GString *text, const struct diagnosis *diagnosis)
{
	const struct step_summary *steps = &diagnosis->steps;
	const struct slow_steps *slow = &diagnosis->slow_steps;

	if (steps->pattern == PATTERN_RARE) {
		g_string_append_printf(
			text,
			"No steady straggler, but %" PRId64 " of %" PRId64
			" steps are slow, and cost %s of the time. The last worker in each %s",
			slow->count, steps->count, percent_text(slow->saving).s,
			cause_phrases[slow->cause]);
		say_functions(text, slow->functions);
		g_string_append(text, ".");
	} else if (steps->workers < 2) {
		g_string_append_printf(text, "No straggler: one worker takes %s a step.",
				       duration_text((double)steps->median_ns).s);
		if (steps->source == SOURCE_MPI)
			g_string_append(text, " To compare it with other ranks, name all their "
					      "recordings to one report.");
	} else if (steps->pattern == PATTERN_ROTATING) {
		g_string_append_printf(
			text,
			"No straggler: workers wait for %s of the time, but no one worker "
			"or core is late beyond chance.",
			percent_text(steps->waiting).s);
	} else {
		g_string_append_printf(text,
				       "No straggler: the %" PRId64
				       " workers arrive together, and wait for %s of the time.",
				       steps->workers, percent_text(steps->waiting).s);
	}
	if (steps->workers > diagnosis->run.cpus)
		g_string_append_printf(text, " They take turns on %" PRId64 " CPUs.",
				       diagnosis->run.cpus);
}

static void say_where_blocked(GString *text, const char *lead, const struct blocking *blocking)
{
	if (!blocking->function)
		return;
	g_autofree char *function = text_shorten(blocking->function, FUNCTION_COLUMNS);
	g_autofree char *call =
		blocking->call ? text_shorten(blocking->call, FUNCTION_COLUMNS) : NULL;

	g_string_append_printf(text, " %s most in %s%s%s.", lead, function, call ? ", in " : "",
			       call ? call : "");
}

static void say_blocked(GString *text, const struct diagnosis *diagnosis)
{
	g_string_append_printf(
		text, "No straggler, but the working threads are blocked for %s of the time.",
		percent_text(diagnosis->blocking.share).s);
	say_where_blocked(text, "They wait", &diagnosis->blocking);
	if (!diagnosis->run.wall)
		g_string_append(text, " --wall shows where.");
}

static void say_too_short(GString *text, const struct diagnosis *diagnosis)
{
	g_string_append_printf(text, "Too short to judge: the run ended after %s.",
			       duration_text((double)diagnosis->run.duration_ns).s);
}

static void say_why_empty(GString *text, struct diagnosis *diagnosis)
{
	int64_t running_ns = 0;

	diagnosis->says_why_empty = true;
	array_each(struct thread_summary, thread, diagnosis->threads)
		running_ns += thread->times.running_ns;
	if (diagnosis->samples.lost)
		g_string_append(text, "No samples: all were lost. Lower -F.");
	else if (!diagnosis->threads->len)
		g_string_append(text, "No samples: no thread belonged to the target.");
	else if (running_ns && diagnosis->run.duration_ns < MIN_JUDGED_NS)
		say_too_short(text, diagnosis);
	else if (ratio((double)running_ns, (double)diagnosis->run.duration_ns) > NOTABLE_SHARE)
		g_string_append_printf(
			text,
			"No samples: the target ran for only %s. Run for longer, or raise -F.",
			duration_text((double)running_ns).s);
	else if (diagnosis->run.wall)
		g_string_append(text, "The target was idle: all its time was off the CPU.");
	else
		g_string_append(text,
				"No samples: the target was idle. --wall shows where it waits.");
	say_where_blocked(text, "It waits", &diagnosis->blocking);
}

static void say_finding(GString *text, struct diagnosis *diagnosis)
{
	const struct step_summary *steps = &diagnosis->steps;
	const struct input *starved = diagnosis_starved(diagnosis);
	const struct gauge *empty = diagnosis_empty_gauge(diagnosis);
	bool has_steps = steps->source != SOURCE_WINDOW && steps->count;

	if (diagnosis->stragglers->len)
		g_string_append(text,
				g_array_index(diagnosis->stragglers, struct straggler, 0).text);
	else if (starved && !(empty && empty->lost_ns > starved->blocked_ns))
		g_string_append_printf(text,
				       "Input holds the job back: thread %" PRId64
				       " (%s) waits for it %s of the time.",
				       starved->place.tid, starved->place.name,
				       percent_text(starved->share).s);
	else if (empty)
		g_string_append_printf(text,
				       "Input holds the job back: it loses %s when %s runs dry.",
				       duration_text((double)empty->lost_ns).s, empty->name);
	else if (diagnosis->blocking.notable && (has_steps || diagnosis->samples.kept) &&
		 steps->pattern != PATTERN_RARE)
		say_blocked(text, diagnosis);
	else if (has_steps)
		say_balance(text, diagnosis);
	else if (!diagnosis->samples.kept)
		say_why_empty(text, diagnosis);
	else if (diagnosis->run.duration_ns < MIN_JUDGED_NS)
		say_too_short(text, diagnosis);
	else
		g_string_append(
			text, "No straggler: no core kept the target waiting more than the rest.");
	if (steps->serial >= NOTABLE_SHARE)
		g_string_append_printf(text, " Serial sections take %s of the time.",
				       percent_text(steps->serial).s);
	if (!diagnosis->stragglers->len && diagnosis->pipeline.bubble >= MUCH_WAITING)
		g_string_append_printf(text, " The pipeline's stages are idle for %s of a step.",
				       percent_text(diagnosis->pipeline.bubble).s);
}

/* Filters that keep nothing come first. If they keep no step either, there is no more to say. */
static bool say_if_filtered_out(GString *text, const struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	if (!selection_has_filters(analysis->selection) || !diagnosis->samples.kept ||
	    diagnosis->selected_samples || diagnosis->off_cpu->len || !diagnosis->coverage.complete)
		return false;
	g_autofree char *why = selection_why_empty(analysis->job, analysis->selection);

	g_string_append_printf(text, "%s%s", why, diagnosis->steps.count ? " " : "");
	return !diagnosis->steps.count;
}

void write_verdict(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	g_autoptr(GString) text = g_string_new(NULL);

	array_each(struct straggler, straggler, diagnosis->stragglers) {
		g_autofree char *sentence = describe(analysis, straggler);

		straggler->text = diagnosis_text(diagnosis, sentence);
	}
	if (!say_if_filtered_out(text, analysis))
		say_finding(text, diagnosis);
	if (diagnosis->steps.source == SOURCE_WINDOW && diagnosis->samples.kept &&
	    diagnosis->run.duration_ns >= MIN_JUDGED_NS &&
	    g_str_equal(diagnosis->run.step_option, "auto"))
		diagnosis->caveat = "No barrier was seen, so steps are windows of time. --step or "
				    "--wait can name the job's own.";
	diagnosis->verdict = diagnosis_text(diagnosis, text->str);
	if (diagnosis->coverage.complete)
		return;
	g_string_printf(text,
			"The deadline cut this short: it covers %s of the steps, spread over the "
			"run, and the first %s of the samples.",
			percent_text(diagnosis->coverage.steps).s,
			percent_text(diagnosis->coverage.samples).s);
	diagnosis->caveat = diagnosis_text(diagnosis, text->str);
}
