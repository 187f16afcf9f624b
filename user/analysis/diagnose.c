#include "analysis/diagnose.h"

#include "analysis/inquiry.h"

/* A few barriers as a job starts say nothing about the rest of it. */
#define MIN_COVERED_SHARE 0.2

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

static void summarise_run(const struct job *job, struct diagnosis *diagnosis)
{
	const struct run *first = job_run(job, 0);
	struct run_summary *summary = &diagnosis->run;

	*summary = (struct run_summary){ diagnosis_text(diagnosis, first->host),
					 diagnosis_text(diagnosis, first->kernel),
					 diagnosis_text(diagnosis, first->target),
					 diagnosis_text(diagnosis, first->cpu_order),
					 diagnosis_text(diagnosis, first->step_option),
					 .hosts = job->hosts,
					 .frequency_hz = first->frequency_hz,
					 .window_ns = first->window_ns,
					 .wall = first->wall,
					 .finished = true };
	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct run *run = job_run(job, host);

		summary->cpus += run->cpus;
		summary->duration_ns = MAX(summary->duration_ns, run->end_ns - run->start_ns);
		summary->finished &= run->finished != 0;
	}
}

static bool steps_say_little(const struct inquiry *inquiry)
{
	const struct diagnosis *diagnosis = inquiry->diagnosis;

	return inquiry->timeline->source == SOURCE_WINDOW ||
	       (!diagnosis->stragglers->len && !inquiry->selection->steps &&
		(double)diagnosis->steps.total_ns < MIN_COVERED_SHARE * diagnosis->steps.seen *
							    (double)diagnosis->run.duration_ns);
}

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error)
{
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
	gather_evidence(&inquiry, options->threads);
	count_totals(&inquiry);
	summarise_steps(&inquiry);
	if (timeline->source != SOURCE_WINDOW)
		find_stragglers(&inquiry);
	if (steps_say_little(&inquiry))
		find_contention(&inquiry);
	write_verdict(diagnosis);
	evidence_clear(&inquiry.evidence);
	return job_check(job, error) ? g_steal_pointer(&diagnosis) : NULL;
}
