#include "findings/straggler_text.h"

#include "findings/wording.h"

#define STACK_FRAMES 4
#define FRAME_COLUMNS 40

/* A smaller part of the lateness is clutter. */
#define MIN_PART_SHARE 0.01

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
	__auto_type late = duration_text((double)straggler->excess_ns);

	if (!straggler->steps)
		g_string_append(text, straggler->threads ? ", while the others wait." : ".");
	else if (!straggler->site)
		g_string_append_printf(text, ", and waits %s in every %s to run.", late.s,
				       duration_text((double)diagnosis->run.window_ns).s);
	else if (straggler->everywhere)
		g_string_append_printf(text, ", and loses %s a step.", late.s);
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
	if (causes[straggler->cause].shareable)
		g_string_append_printf(text,
				       " Doing away with the excess would save %s of the time, and "
				       "sharing it out %s.",
				       percent_text(straggler->saving).s,
				       percent_text(straggler->shared_saving).s);
	else
		g_string_append_printf(text, " Mending that would save %s%s of the time.",
				       straggler->site || straggler->threads ? "" : "up to ",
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

const char *straggler_text(const struct analysis *analysis, const struct straggler *straggler)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct place *place = &straggler->place;
	g_autoptr(GString) text = g_string_new(NULL);
	g_autofree char *host =
		diagnosis->run.hosts > 1 ? g_strconcat(" of ", place->host, NULL) : g_strdup("");
	const char *who = thread_in_words(diagnosis, place);

	if (straggler->everywhere)
		g_string_printf(text,
				"The job is held back on most CPUs%s alike: a worker such as %s ",
				host, who);
	else if (straggler->threads && straggler->pattern == PATTERN_ROTATING)
		g_string_printf(text,
				"One worker after another, such as %s%s, holds the job back: it ",
				who, host);
	else if (straggler->threads > 1)
		g_string_printf(text, "%" PRId64 " workers hold the job back: each, like %s%s, ",
				straggler->threads, who, host);
	else if (straggler->kind == KIND_HOST && is_whole_host(analysis->job, place->host))
		g_string_printf(text, "Host %s holds the job back: on its CPU %" PRId64 ", %s ",
				place->host, place->cpu, who);
	else if (straggler->kind == KIND_CPU)
		g_string_printf(text, "CPU %" PRId64 "%s holds the job back: there, %s ",
				place->cpu, host, who);
	else if (straggler->among == AMONG_THREADS)
		g_string_printf(text,
				"Within rank %" PRId64 ", thread %" PRId64 " (%s) on CPU %" PRId64
				"%s holds the job back: it ",
				place->rank, place->tid, place->name, place->cpu, host);
	else
		g_string_printf(text, "%s on CPU %" PRId64 "%s holds the job back: it ",
				as_sentence(diagnosis, who), place->cpu, host);
	g_string_append(text, causes[straggler->cause].phrase);
	say_delayed_by(text, straggler);
	if (straggler->cause != CAUSE_SLOW_CORE)
		g_string_append(text, in_functions(diagnosis, straggler->functions));
	say_lateness(text, diagnosis, straggler);
	say_saving(text, straggler);
	if (straggler->among && !straggler->everywhere)
		g_string_append(text, straggler->among == AMONG_RANKS
					      ? " The loss is among the ranks."
					      : " The loss is among that rank's threads.");
	if (straggler->code_unconfirmed)
		g_string_append(text, " That code is only the likeliest: it takes as long as the "
				      "others spin. Raise -F to be sure.");
	if (straggler->cause == CAUSE_MORE_WORK_OR_SLOW_CORE)
		g_string_append(
			text, " It stayed on one CPU and ran the same code as the others, so more "
			      "work and a slow core look alike: run it with its CPU swapped with "
			      "another worker's, and see whether the lateness moves.");
	return diagnosis_text(diagnosis, text->str);
}

static const char *lateness_parts(struct diagnosis *diagnosis, const struct straggler *straggler)
{
	const int64_t *part_ns = straggler->excess.ns;
	g_autoptr(GString) text = g_string_new(NULL);

	for (int part = 0; part < PART_COUNT; part++)
		if ((double)part_ns[part] > MIN_PART_SHARE * (double)straggler->excess_ns)
			g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
					       part_table[part].name, DURATION(part_ns[part]));
	if (!straggler->site || straggler->everywhere || !text->len)
		return NULL;
	if (straggler->functions->len)
		g_string_append_printf(text, "; code from %" PRId64 " samples", straggler->samples);
	return diagnosis_format(diagnosis, "Late by: %s", text->str);
}

static const char *counted_work(struct diagnosis *diagnosis, const struct straggler *straggler)
{
	return straggler->instructions > 0
		       ? diagnosis_format(diagnosis,
					  "Counted: %.2f times the others' instructions, in %.2f "
					  "times their cycles",
					  straggler->instructions, straggler->cycles)
		       : NULL;
}

static const char *waiting_stack(struct diagnosis *diagnosis, const GArray *stack)
{
	g_autoptr(GString) text = g_string_new(NULL);
	guint end = stack->len;

	while (end > 1 && g_str_has_suffix(g_array_index(stack, char *, end - 1), "_[k]"))
		end--;
	for (guint i = end > STACK_FRAMES ? end - STACK_FRAMES : 0; i < end; i++) {
		g_autofree char *name =
			text_shorten(g_array_index(stack, char *, i), FRAME_COLUMNS);

		g_string_append_printf(text, "%s%s", text->len ? " > " : "", name);
	}
	return text->len ? diagnosis_format(diagnosis, "Waits in: %s", text->str) : NULL;
}

void add_straggler_details(struct diagnosis *diagnosis, const struct straggler *straggler,
			   GArray *lines)
{
	const char *details[] = { lateness_parts(diagnosis, straggler),
				  counted_work(diagnosis, straggler),
				  waiting_stack(diagnosis, straggler->stack) };

	for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
		if (details[i])
			g_array_append_val(lines, details[i]);
}
