#include "analysis/selection.h"

#include <string.h>

#include "analysis/calltree.h"
#include "analysis/timeline.h"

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
