#include "model/selection.h"

#include <string.h>

#include "base/text.h"
#include "model/calltree.h"
#include "model/path.h"
#include "model/timeline.h"

#define SAMPLES_PER_CLOCK_READING 4096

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

static bool is_place_selected(const struct selection *selection, const struct sample *sample)
{
	return ranges_hold(selection->tids, sample->thread->row.tid) &&
	       ranges_hold(selection->cpus, sample->row.cpu);
}

static bool is_selected(const struct selection *selection, struct job *job,
			const struct sample *sample)
{
	const struct timeline *timeline = job->timeline;

	if (selection->critical &&
	    !path_holds(job_path(job, sample->thread->host), sample->row.time_ns))
		return false;
	if (selection->slow_steps &&
	    (sample->step_index == NO_STEP ||
	     !step_is_slow(timeline, timeline_step(timeline, sample->step_index))))
		return false;
	if (sample->row.time_ns < selection->from_ns ||
	    sample->row.time_ns >= selection_until_ns(selection))
		return false;
	return is_place_selected(selection, sample) &&
	       ranges_hold(selection->steps, sample->row.step);
}

static bool look_up(struct job *job, uint32_t host, struct sample *sample)
{
	sample->thread = job_thread(job, host, sample->row.thread);
	sample->core = core_of(host, sample->row.cpu);
	sample->node = calltree_node(job->calltree, host, sample->row.stack);
	sample->step_index = sample->thread
				     ? timeline_index_of(job->timeline, sample->thread,
							 sample->row.step, sample->row.time_ns)
				     : NO_STEP;
	if (job->hosts > 1) /* the first host's numbers stand for all */
		sample->row.step =
			sample->step_index == NO_STEP
				? NO_STEP
				: timeline_step(job->timeline, sample->step_index)->number;
	return sample->thread && sample->node != ROOT_NODE;
}

/* Through one host's samples. */
struct pass {
	struct job *job;
	uint32_t host;
	const struct selection *selection;
	int64_t stop_ns;
	visit_sample *visit;
	void *context;
	struct rows *samples, *sums;
	size_t visits;
	int64_t reached_ns; /* all before it have been visited */
};

static bool is_out_of_time(struct pass *pass)
{
	return ++pass->visits % SAMPLES_PER_CLOCK_READING == 0 && now_ns() >= pass->stop_ns;
}

static bool look_up_or_reject(const struct pass *pass, struct sample *sample)
{
	if (look_up(pass->job, pass->host, sample))
		return true;
	/* A sample can land in the exit of a thread that ended just before the stretch of --time.
	 */
	if (sample->thread || !pass->job->readers[pass->host]->narrowed)
		reader_reject(pass->job->readers[pass->host],
			      "a sample's thread or stack is missing");
	return false;
}

/* False if the time is up. */
static bool visit_samples(struct pass *pass, int64_t until_ns)
{
	const struct reader *reader = pass->job->readers[pass->host];

	if (pass->reached_ns >= until_ns)
		return true;
	rows_seek(pass->samples, pass->reached_ns, until_ns);
	for (const struct sample_row *row; (row = rows_next(sample, pass->samples));) {
		struct sample sample = { .row = *row, .count = 1 };

		pass->reached_ns = row->time_ns;
		if (is_out_of_time(pass))
			return false;
		sample.row.step = reader_step(reader, row->time_ns, row->step);
		if (!look_up_or_reject(pass, &sample))
			continue;
		sample.selected = is_selected(pass->selection, pass->job, &sample);
		pass->visit(pass->context, &sample);
	}
	pass->reached_ns = until_ns;
	return true;
}

/* How much of a stretch passes the filters of time and of steps. */
enum passing {
	PASSING_NONE,
	PASSING_SOME,
	PASSING_ALL,
};

static bool ranges_meet(const GArray *ranges, int64_t first, int64_t last)
{
	array_each(struct range, range, ranges)
		if (range->first <= last && range->last >= first)
			return true;
	return false;
}

static enum passing passing_of(const struct pass *pass, const struct stretch_row *stretch)
{
	const struct selection *selection = pass->selection;
	const struct reader *reader = pass->job->readers[pass->host];
	int64_t until_ns = selection_until_ns(selection);

	if (stretch->until_ns <= selection->from_ns || stretch->from_ns >= until_ns)
		return PASSING_NONE;
	/* Only the first host's own numbers are those that the filter means. */
	if (selection->steps && !pass->host &&
	    !ranges_meet(selection->steps,
			 reader_step(reader, stretch->from_ns, stretch->first_step),
			 reader_step(reader, stretch->until_ns, stretch->last_step)))
		return PASSING_NONE;
	return selection->steps || selection->slow_steps || selection->critical ||
			       stretch->from_ns < selection->from_ns || stretch->until_ns > until_ns
		       ? PASSING_SOME
		       : PASSING_ALL;
}

static bool visit_stretch(struct pass *pass, const struct stretch_row *stretch, bool passes)
{
	rows_seek(pass->sums, stretch->until_ns, stretch->until_ns + 1);
	for (const struct sum_row *row; (row = rows_next(sum, pass->sums));) {
		struct sample sum = { .row = { .step = NO_STEP,
					       .thread = row->thread,
					       .cpu = row->cpu,
					       .stack = row->stack,
					       .weight = row->weight,
					       .state = row->state,
					       .flags = row->flags },
				      .count = row->samples };

		if (is_out_of_time(pass))
			return false;
		if (!look_up_or_reject(pass, &sum))
			continue;
		sum.selected = passes && is_place_selected(pass->selection, &sum);
		pass->visit(pass->context, &sum);
	}
	pass->reached_ns = stretch->until_ns;
	return true;
}

static bool visit_sums(struct pass *pass)
{
	rows_each(stretch, stretch, pass->job->readers[pass->host]) {
		enum passing passing = passing_of(pass, stretch);

		if (passing == PASSING_SOME || stretch->from_ns < pass->reached_ns ||
		    stretch->until_ns <= stretch->from_ns)
			continue;
		if (!visit_samples(pass, stretch->from_ns) ||
		    !visit_stretch(pass, stretch, passing == PASSING_ALL))
			return false;
	}
	return true;
}

static bool visit_all(struct pass *pass)
{
	return visit_samples(pass, INT64_MAX);
}

static bool visit_all_by_sums(struct pass *pass)
{
	return (!job_run(pass->job, pass->host)->summed || visit_sums(pass)) && visit_all(pass);
}

static bool visit_path(struct pass *pass)
{
	const GArray *times = job_path(pass->job, pass->host)->times;

	for (guint i = times->len; i--;) {
		pass->reached_ns = g_array_index(times, int64_t, i);
		if (!visit_samples(pass, pass->reached_ns + 1))
			return false;
	}
	return true;
}

static double scan_host(struct pass *pass, bool (*visit_host)(struct pass *pass))
{
	struct reader *reader = pass->job->readers[pass->host];
	const struct run *run = &reader->run;
	const struct rows_options all = { 0 };

	job_timeline(pass->job);
	job_calltree(pass->job);
	g_autoptr(rows_t) samples = rows_open(reader, TABLE_sample, &all);
	g_autoptr(rows_t) sums = rows_open(reader, TABLE_sum, &all);

	pass->samples = samples;
	pass->sums = sums;
	pass->reached_ns = 0;
	if (visit_host(pass))
		return 1;
	double share = ratio((double)(pass->reached_ns - run->start_ns),
			     (double)(run->end_ns - run->start_ns));

	return CLAMP(share, 0, 0.999);
}

static double scan(struct pass pass, bool (*visit_host)(struct pass *pass))
{
	for (; pass.host < pass.job->hosts; pass.host++) {
		double share = scan_host(&pass, visit_host);

		if (share < 1)
			return (pass.host + share) / pass.job->hosts;
	}
	return 1;
}

double sums_scan_host(struct job *job, uint32_t host, const struct selection *selection,
		      int64_t stop_ns, visit_sample *visit, void *context)
{
	return scan_host(&(struct pass){ .job = job,
					 .host = host,
					 .selection = selection,
					 .stop_ns = stop_ns,
					 .visit = visit,
					 .context = context },
			 visit_all_by_sums);
}

double samples_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		    visit_sample *visit, void *context)
{
	return scan((struct pass){ .job = job,
				   .selection = selection,
				   .stop_ns = stop_ns,
				   .visit = visit,
				   .context = context },
		    visit_all);
}

double sums_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		 visit_sample *visit, void *context)
{
	return scan((struct pass){ .job = job,
				   .selection = selection,
				   .stop_ns = stop_ns,
				   .visit = visit,
				   .context = context },
		    visit_all_by_sums);
}

double path_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		 visit_sample *visit, void *context)
{
	return scan((struct pass){ .job = job,
				   .selection = selection,
				   .stop_ns = stop_ns,
				   .visit = visit,
				   .context = context },
		    visit_path);
}

bool sums_count_steps(struct job *job, const struct selection *selection, int64_t *counts)
{
	const struct timeline *timeline = job_timeline(job);

	if (selection->tids || selection->cpus || selection->critical || selection->from_ns ||
	    selection->until_ns)
		return false;
	for (uint32_t host = 0; host < job->hosts; host++)
		if (!job_run(job, host)->summed ||
		    (job->readers[host]->narrowed && job->readers[host]->windowed))
			return false;
	for (uint32_t host = 0; host < job->hosts; host++) {
		bool windowed = job->readers[host]->windowed;

		rows_each(step_sum, row, job->readers[host], .from = windowed,
			  .until = windowed + 1) {
			int64_t index = timeline_index(timeline, host, row->step);
			const struct step *step =
				index == NO_STEP ? NULL : timeline_step(timeline, index);

			if (step && ranges_hold(selection->steps, step->number) &&
			    (!selection->slow_steps || step_is_slow(timeline, step)))
				counts[index] += row->samples;
		}
	}
	return true;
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
