#include "analysis/diagnose.h"

#include "analysis/inquiry.h"

/* A few barriers as a job starts say nothing about the rest of it. */
#define MIN_COVERED_SHARE 0.2

/* Of the time left until the deadline. Steps get most, since they decide who is late. */
#define EVIDENCE_TIME_SHARE 0.6
#define TOTALS_TIME_SHARE 0.5

struct place inquiry_place(const struct inquiry *inquiry, uint32_t thread_index, uint32_t core)
{
	const struct job_thread *thread = job_thread_at(inquiry->job, thread_index);

	return (struct place){
		.host = diagnosis_text(inquiry->diagnosis,
				       job_run(inquiry->job, thread->host)->host),
		.name = diagnosis_text(inquiry->diagnosis, thread->row.name),
		.cpu = core_cpu(core),
		.pid = thread->row.pid,
		.tid = thread->row.tid,
	};
}

void inquiry_scan_samples(struct inquiry *inquiry, visit_sample *visit, void *context)
{
	double share =
		samples_scan(inquiry->job, inquiry->selection, inquiry->stop_ns, visit, context);

	inquiry->diagnosis->coverage.samples = MIN(inquiry->diagnosis->coverage.samples, share);
}

/* Gives the next stage a share of the time that is left. */
static void allow(struct inquiry *inquiry, int64_t deadline_ns, double share)
{
	inquiry->stop_ns = deadline_ns
				   ? now_ns() + (int64_t)(share * (double)(deadline_ns - now_ns()))
				   : INT64_MAX;
}

static void summarise_run(const struct job *job, struct diagnosis *diagnosis)
{
	const struct run *first = job_run(job, 0);
	struct run_summary *summary = &diagnosis->run;

	*summary =
		(struct run_summary){ diagnosis_text(diagnosis, first->host),
				      diagnosis_text(diagnosis, first->kernel),
				      diagnosis_text(diagnosis, first->target),
				      diagnosis_text(diagnosis, first->cpu_order),
				      diagnosis_text(diagnosis, first->step_option),
				      .hosts = job->hosts,
				      .frequency_hz = first->frequency_hz,
				      .window_ns = first->window_ns,
				      .wall = first->wall,
				      .whole_machine = g_str_equal(first->target, TARGET_TEXT_ALL),
				      .finished = true };
	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct run *run = job_run(job, host);

		summary->cpus += run->cpus;
		summary->duration_ns = MAX(summary->duration_ns, run->end_ns - run->start_ns);
		summary->finished &= run->finished != 0;
	}
}

/* Last, since findings need to know of every thread. */
static void drop_unselected_threads(const struct inquiry *inquiry)
{
	GArray *threads = inquiry->diagnosis->threads;
	guint kept = 0;

	array_each(struct thread_summary, thread, threads)
		if (ranges_hold(inquiry->selection->tids, thread->place.tid))
			g_array_index(threads, struct thread_summary, kept++) = *thread;
	g_array_set_size(threads, kept);
}

static bool steps_say_little(const struct inquiry *inquiry)
{
	const struct diagnosis *diagnosis = inquiry->diagnosis;

	return inquiry->timeline->source == SOURCE_WINDOW ||
	       (!diagnosis->stragglers->len && !inquiry->selection->steps &&
		diagnosis->coverage.steps == 1 &&
		(double)diagnosis->steps.total_ns < MIN_COVERED_SHARE * diagnosis->steps.seen *
							    (double)diagnosis->run.duration_ns);
}

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error)
{
	int64_t deadline_ns = options->deadline_ns ? now_ns() + options->deadline_ns : 0;
	const struct timeline *timeline = job_timeline(job);
	g_autoptr(diagnosis_t) diagnosis = diagnosis_create();
	g_autofree struct outcome *outcomes = g_new0(struct outcome, timeline->steps->len);
	g_autofree int64_t *step_samples = g_new0(int64_t, timeline->steps->len);
	g_autofree bool *serial_sites = g_new0(bool, timeline->sites->len);
	struct inquiry inquiry = { job,
				   &options->selection,
				   timeline,
				   diagnosis,
				   .outcomes = outcomes,
				   .step_samples = step_samples,
				   .serial_sites = serial_sites };

	evidence_init(&inquiry.evidence);
	summarise_run(job, diagnosis);
	diagnosis->coverage.samples = 1;
	allow(&inquiry, deadline_ns, EVIDENCE_TIME_SHARE);
	gather_evidence(&inquiry, options->threads);
	allow(&inquiry, deadline_ns, TOTALS_TIME_SHARE);
	count_totals(&inquiry);
	allow(&inquiry, deadline_ns, 1);
	summarise_steps(&inquiry);
	if (timeline->source != SOURCE_WINDOW)
		find_stragglers(&inquiry);
	if (steps_say_little(&inquiry) && diagnosis->run.duration_ns >= MIN_JUDGED_NS)
		find_contention(&inquiry);
	summarise_pipeline(&inquiry);
	find_inputs(&inquiry);
	summarise_gauges(&inquiry);
	find_blocking(&inquiry);
	diagnosis->coverage.complete =
		diagnosis->coverage.steps == 1 && diagnosis->coverage.samples == 1;
	drop_unselected_threads(&inquiry);
	write_verdict(&inquiry);
	make_suggestions(diagnosis);
	evidence_clear(&inquiry.evidence);
	return job_check(job, error) ? g_steal_pointer(&diagnosis) : NULL;
}
