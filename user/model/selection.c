#include "model/selection.h"

#include <string.h>

#include "base/text.h"
#include "model/timeline.h"

static bool parse_number(char *text, int64_t *number)
{
	return g_ascii_string_to_signed(g_strstrip(text), 10, 0, INT64_MAX, number, NULL);
}

bool ranges_parse(const char *text, GArray **ranges)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);

	if (!*ranges)
		*ranges = array_of(struct range);
	for (char **item = items; *item; item++) {
		char *dash = strchr(*item, '-');
		struct range range = { 0, INT64_MAX };

		if (dash)
			*dash = '\0';
		if (!parse_number(*item, &range.first))
			return false;
		if (!dash)
			range.last = range.first;
		else if (dash[1] &&
			 (!parse_number(dash + 1, &range.last) || range.last < range.first))
			return false;
		g_array_append_val(*ranges, range);
	}
	return *items != NULL;
}

bool ranges_hold(const GArray *ranges, int64_t number)
{
	if (!ranges)
		return true;
	array_each(struct range, range, ranges)
		if (number >= range->first && number <= range->last)
			return true;
	return false;
}

/* Leaves `*ns` as it is for an end that is open. */
static bool parse_instant(char *text, int64_t *ns)
{
	if (!*g_strstrip(text))
		return true;
	*ns = 0;
	return g_regex_match_simple("^0+(\\.0*)? *(s|ms|us|m|min|h|d)?$", text, 0, 0) ||
	       parse_duration(text, ns);
}

bool time_range_parse(const char *text, struct range *time)
{
	g_auto(GStrv) ends = g_strsplit(text, "-", -1);

	*time = (struct range){ .first = 0, .last = INT64_MAX };
	return g_strv_length(ends) == 2 && parse_instant(ends[0], &time->first) &&
	       parse_instant(ends[1], &time->last) && (*ends[0] || *ends[1]);
}

/* Hosts share no clock, but a step that they all took part in ends on all at once. */
static int64_t clock_offset_ns(struct job *job, uint32_t host)
{
	if (!host || !job_timeline(job)->steps->len)
		return 0;
	const struct step *ours = timeline_step(job->timeline, 0);
	const struct step *theirs = timeline_step(timeline_of_host(job->timeline, host), 0);

	return theirs->start_ns + theirs->duration_ns - ours->start_ns - ours->duration_ns;
}

void selection_narrow(const struct selection *selection, struct job *job)
{
	const struct run whole = *job_run(job, 0);
	int64_t length_ns = whole.end_ns - whole.start_ns;

	for (uint32_t host = 0; selection->critical && host < job->hosts; host++)
		if (!job_run(job, host)->has_path && !job->readers[0]->error)
			fail_usage(&job->readers[0]->error,
				   "%s has no critical path, since %s; record again, or drop "
				   "--critical",
				   job->readers[host]->path,
				   job->readers[host]->format == 1 ? "an older release made it"
								   : "wake-ups were not watched");
	if (!selection->time.last)
		return;
	/* The first host comes last, as the others' offsets are from the whole of its steps. */
	for (uint32_t host = job->hosts; host--;) {
		int64_t start_ns = whole.start_ns + clock_offset_ns(job, host);
		bool windowed = job->readers[host]->windowed;

		reader_narrow(job->readers[host], start_ns + MIN(selection->time.first, length_ns),
			      start_ns + MIN(selection->time.last, length_ns));
		/* A stretch without steps has windows, but --steps must not come to mean those. */
		if (selection->steps || selection->slow_steps)
			job->readers[host]->windowed = windowed;
		else if (job->hosts > 1 && job->readers[host]->windowed && !job->readers[0]->error)
			fail_usage(&job->readers[0]->error,
				   "the stretch of --time has too few steps to join hosts by; "
				   "choose a longer one, or report on each host alone");
	}
	job_reread(job);
}

char *selection_key(const struct selection *selection)
{
	const GArray *lists[] = { selection->tids, selection->cpus, selection->steps };
	GString *key = g_string_new(selection->slow_steps ? "slow" : "");

	g_string_append(key, selection->critical ? "critical" : "");
	g_string_append_printf(key, "%" PRId64 "-%" PRId64 ";%" PRId64 "-%" PRId64,
			       selection->from_ns, selection->until_ns, selection->time.first,
			       selection->time.last);
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		g_string_append_c(key, ';');
		if (lists[i])
			array_each(struct range, range, lists[i])
				g_string_append_printf(key, "%" PRId64 "-%" PRId64 ",",
						       range->first, range->last);
	}
	return g_string_free(key, false);
}

static void append_option(GString *text, const char *name, const GArray *ranges)
{
	for (guint i = 0; ranges && i < ranges->len; i++) {
		const struct range *range = &g_array_index(ranges, struct range, i);

		g_string_append_printf(text, "%s%" PRId64, i ? "," : name, range->first);
		if (range->last != range->first)
			g_string_append_printf(text, "-%" PRId64, range->last);
	}
}

char *selection_as_options(const struct selection *selection)
{
	GString *text = g_string_new(NULL);

	append_option(text, " --tid ", selection->tids);
	append_option(text, " --cpu ", selection->cpus);
	append_option(text, " --steps ", selection->steps);
	g_string_append(text, selection->slow_steps ? " --steps slow" : "");
	g_string_append(text, selection->time.first || selection->time.last ? " --time" : "");
	g_string_append(text, selection->critical ? " --critical" : "");
	return g_strchug(g_string_free(text, false));
}

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->tids, g_array_unref);
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->steps, g_array_unref);
}

static void widen(struct range *range, int64_t number)
{
	*range = (struct range){ MIN(range->first, number), MAX(range->last, number) };
}

char *selection_why_empty(struct job *job, const struct selection *selection)
{
	const struct timeline *timeline = job_timeline(job);
	const struct reader *reader = job->readers[0];
	GString *text = g_string_new("No samples pass the filters");
	struct range steps = { INT64_MAX, INT64_MIN }, tids = steps;
	bool has_step = false, has_slow_step = false, has_thread = false;

	array_each(struct step, step, timeline->steps) {
		if (!step_is_main(timeline, step))
			continue;
		widen(&steps, step->number);
		has_step |= ranges_hold(selection->steps, step->number);
		has_slow_step |= step_is_slow(timeline, step);
	}
	for (guint i = 0; i < job->threads->len; i++) {
		widen(&tids, job_thread_at(job, i)->row.tid);
		has_thread |= ranges_hold(selection->tids, job_thread_at(job, i)->row.tid);
	}
	if (reader->narrowed && reader->run.start_ns == reader->run.end_ns)
		g_string_append_printf(
			text, ": the recording is only %s long",
			duration_text((double)(reader->whole_end_ns - reader->whole_start_ns)).s);
	else if (!has_step && steps.first <= steps.last)
		g_string_append_printf(text, ": the steps are numbered %" PRId64 " to %" PRId64,
				       steps.first, steps.last);
	else if (!has_thread && tids.first <= tids.last)
		g_string_append_printf(
			text,
			": no such thread is among the target's, which run from %" PRId64
			" to %" PRId64,
			tids.first, tids.last);
	else if (selection->slow_steps && !has_slow_step)
		g_string_append(text, ": no step is slow");
	return g_string_free(g_string_append_c(text, '.'), false);
}
