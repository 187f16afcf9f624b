#include "model/scan.h"

#include "base/ranked.h"
#include "model/calltree.h"
#include "model/path.h"
#include "model/timeline.h"

#define SAMPLES_PER_CLOCK_READING 4096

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

#define RECENT_IDS 1024

/* What one host's samples referred to lately. Each list goes by the low bits of the id. */
struct recent {
	const struct job_thread *threads[RECENT_IDS];
	struct known_stack {
		uint32_t id, node;
	} stacks[RECENT_IDS];
	const struct step *step; /* one that has no namesake, or NULL */
	int64_t step_index;
};

static int64_t step_index_of(const struct job *job, struct recent *recent,
			     const struct sample *sample)
{
	if (recent->step && recent->step->number == sample->row.step)
		return recent->step_index;
	const struct timeline *own = timeline_of_host(job->timeline, sample->thread->host);
	int64_t last = timeline_index(job->timeline, sample->thread->host, sample->row.step);

	if (last == NO_STEP)
		return NO_STEP;
	if (timeline_step(own, last)->namesake)
		return timeline_index_of(job->timeline, sample->thread, sample->row.step,
					 sample->row.time_ns);
	recent->step = timeline_step(own, last);
	return recent->step_index = last;
}

static bool look_up(struct job *job, uint32_t host, struct recent *recent, struct sample *sample)
{
	const struct job_thread **thread = &recent->threads[sample->row.thread % RECENT_IDS];
	struct known_stack *stack = &recent->stacks[sample->row.stack % RECENT_IDS];

	if (!*thread || (*thread)->row.id != sample->row.thread)
		*thread = job_thread(job, host, sample->row.thread);
	if (!stack->node || stack->id != sample->row.stack)
		*stack = (struct known_stack){ sample->row.stack,
					       .node = calltree_node(job->calltree, host,
								     sample->row.stack) };
	sample->thread = *thread;
	sample->core = core_of(host, sample->row.cpu);
	sample->node = stack->node;
	sample->step_index = sample->thread ? step_index_of(job, recent, sample) : NO_STEP;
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
	const bool *chosen_steps;
	struct rows *samples, *sums;
	struct recent *recent;
	size_t visits;
	int64_t reached_ns; /* all before it have been visited */
};

static bool is_out_of_time(struct pass *pass)
{
	return ++pass->visits % SAMPLES_PER_CLOCK_READING == 0 && now_ns() >= pass->stop_ns;
}

static bool look_up_or_reject(const struct pass *pass, struct sample *sample)
{
	if (look_up(pass->job, pass->host, pass->recent, sample))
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

/* Steps are in the order of their ends, and those of different teams overlap. */
static bool visit_chosen_steps(struct pass *pass)
{
	const struct timeline *timeline = timeline_of_host(pass->job->timeline, pass->host);
	g_autofree struct ranked *starts = g_new(struct ranked, timeline->steps->len);
	size_t count = 0;

	for (size_t i = 0; i < timeline->steps->len; i++)
		if (pass->chosen_steps[i])
			starts[count++] =
				(struct ranked){ timeline_step(timeline, i)->start_ns, .index = i };
	sort_ranked(starts, count);
	for (size_t i = 0; i < count; i++) {
		const struct step *step = timeline_step(timeline, starts[i].index);

		pass->reached_ns = MAX(pass->reached_ns, step->start_ns);
		if (!visit_samples(pass, step->start_ns + step->duration_ns))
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
	g_autofree struct recent *recent = g_new0(struct recent, 1);

	pass->recent = recent;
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

double steps_scan(struct job *job, const struct selection *selection, const bool *chosen,
		  int64_t stop_ns, visit_sample *visit, void *context)
{
	return scan((struct pass){ .job = job,
				   .selection = selection,
				   .stop_ns = stop_ns,
				   .visit = visit,
				   .context = context,
				   .chosen_steps = chosen },
		    visit_chosen_steps);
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
