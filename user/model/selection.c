#include "model/selection.h"

#include <string.h>

#include "model/calltree.h"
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

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->tids, g_array_unref);
	g_clear_pointer(&selection->cpus, g_array_unref);
	g_clear_pointer(&selection->steps, g_array_unref);
}

static bool is_selected(const struct selection *selection, const struct timeline *timeline,
			const struct sample *sample)
{
	if (selection->slow_steps &&
	    (sample->step_index == NO_STEP ||
	     !step_is_slow(timeline, timeline_step(timeline, sample->step_index))))
		return false;
	if (sample->row.time_ns < selection->from_ns ||
	    sample->row.time_ns >= selection_until_ns(selection))
		return false;
	return ranges_hold(selection->tids, sample->thread->row.tid) &&
	       ranges_hold(selection->cpus, sample->row.cpu) &&
	       ranges_hold(selection->steps, sample->row.step);
}

static bool look_up(struct job *job, uint32_t host, struct sample *sample)
{
	sample->thread = job_thread(job, host, sample->row.thread);
	sample->core = core_of(host, sample->row.cpu);
	sample->node = calltree_node(job->calltree, host, sample->row.stack);
	sample->step_index = timeline_index(job->timeline, host, sample->row.step);
	if (job->hosts > 1) /* the first host's numbers stand for all */
		sample->row.step =
			sample->step_index == NO_STEP
				? NO_STEP
				: timeline_step(job->timeline, sample->step_index)->number;
	return sample->thread && sample->node != ROOT_NODE;
}

double samples_scan(struct job *job, const struct selection *selection, int64_t stop_ns,
		    visit_sample *visit, void *context)
{
	const struct timeline *timeline = job_timeline(job);
	size_t count = 0;

	job_calltree(job);
	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct run *run = job_run(job, host);

		rows_each(row, job->readers[host], SAMPLES_QUERY, 0, INT64_MAX) {
			struct sample sample = { .row = row_sample(&row) };

			if (++count % SAMPLES_PER_CLOCK_READING == 0 && now_ns() >= stop_ns) {
				double share = ratio((double)(sample.row.time_ns - run->start_ns),
						     (double)(run->end_ns - run->start_ns));

				return (host + CLAMP(share, 0, 0.999)) / job->hosts;
			}
			if (!look_up(job, host, &sample)) {
				reader_reject(row.reader, "a sample's thread or stack is missing");
				break;
			}
			sample.selected = is_selected(selection, timeline, &sample);
			visit(context, &sample);
		}
	}
	return 1;
}

struct search {
	const struct job *job;
	bool found;
};

static void note_if_shown(void *context, const struct sample *sample)
{
	struct search *search = context;

	search->found |= sample_is_shown(search->job, sample);
}

bool selection_is_empty(struct job *job, const struct selection *selection)
{
	struct search search = { .job = job };

	if (!selection_has_filters(selection))
		return false;
	samples_scan(job, selection, INT64_MAX, note_if_shown, &search);
	return !search.found;
}

static void widen(struct range *range, int64_t number)
{
	*range = (struct range){ MIN(range->first, number), MAX(range->last, number) };
}

char *selection_why_empty(struct job *job, const struct selection *selection)
{
	const struct timeline *timeline = job_timeline(job);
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
	if (!has_step && steps.first <= steps.last)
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
