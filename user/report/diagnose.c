#include "report/diagnose.h"

#include "account/lock_waits.h"
#include "findings/findings.h"
#include "holdups/holdups.h"
#include "stragglers/hybrid.h"
#include "stragglers/stragglers.h"

/* A few barriers as a job starts say nothing about the rest of it. */
#define MIN_COVERED_SHARE 0.2

/* Of the time left until the deadline. Steps get most, since they decide who is late. */
#define STEPS_TIME_SHARE 0.6
#define TOTALS_TIME_SHARE 0.5

/* Each costs a report of its own. Beyond the first two, only hosts with a late rank get one. */
#define MAX_HOSTS_LOOKED_INTO 8

/* Gives the next stage a share of the time that is left. */
static void allow(struct analysis *analysis, int64_t deadline_ns, double share)
{
	analysis->stop_ns = deadline_ns
				    ? now_ns() + (int64_t)(share * (double)(deadline_ns - now_ns()))
				    : INT64_MAX;
}

static void summarise_run(const struct job *job, struct diagnosis *diagnosis)
{
	const struct run *first = job_run(job, 0);
	struct run_summary *summary = &diagnosis->run;

	*summary = (struct run_summary){
		diagnosis_text(diagnosis, first->host),
		diagnosis_text(diagnosis, first->kernel),
		diagnosis_text(diagnosis, first->target),
		diagnosis_text(diagnosis, first->cpu_order),
		diagnosis_text(diagnosis, first->step_option),
		.event = *first->event ? diagnosis_text(diagnosis, first->event) : NULL,
		.event_period = first->event_period,
		.hosts = job->hosts,
		.frequency_hz = first->frequency_hz,
		.window_ns = first->window_ns,
		.wall = first->wall,
		.whole_machine = g_str_equal(first->target, TARGET_TEXT_ALL),
		.finished = true
	};
	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct run *run = job_run(job, host);

		summary->cpus += run->cpus;
		summary->duration_ns = MAX(summary->duration_ns, run->end_ns - run->start_ns);
		summary->finished &= run->finished != 0;
	}
}

/* Last, since findings need to know of every thread. */
static void drop_unselected_threads(const struct analysis *analysis)
{
	GArray *threads = analysis->diagnosis->threads;
	guint kept = 0;

	array_each(struct thread_summary, thread, threads)
		if (ranges_hold(analysis->selection->tids, thread->place.tid))
			g_array_index(threads, struct thread_summary, kept++) = *thread;
	g_array_set_size(threads, kept);
}

static bool steps_say_little(const struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	return analysis->timeline->source == SOURCE_WINDOW ||
	       (!diagnosis->stragglers->len && !analysis->selection->steps &&
		diagnosis->coverage.steps == 1 &&
		(double)diagnosis->steps.total_ns < MIN_COVERED_SHARE * diagnosis->steps.seen *
							    (double)diagnosis->run.duration_ns);
}

static void find_late_workers(struct analysis *analysis)
{
	if (analysis->timeline->source != SOURCE_WINDOW)
		find_stragglers(analysis);
}

static bool has_late_rank(const struct analysis *analysis, uint32_t host)
{
	array_each(struct straggler, straggler, analysis->diagnosis->stragglers)
		for (guint i = 0; i < analysis->job->threads->len; i++)
			if (job_thread_at(analysis->job, i)->host == host &&
			    job_thread_at(analysis->job, i)->rank == straggler->place.rank)
				return true;
	return false;
}

static void look_into_host(struct analysis *analysis, const struct reader *reader)
{
	g_autoptr(job_t) job = job_open((const char *[]){ reader->path, NULL }, NULL);
	struct diagnose_options options = {
		.threads = 1,
		.deadline_ns = analysis->stop_ns == INT64_MAX ? 0 : ns_until(analysis->stop_ns) + 1,
	};

	if (job && reader->narrowed) {
		reader_narrow(job->readers[0], reader->run.start_ns, reader->run.end_ns);
		job_reread(job);
	}
	g_autoptr(diagnosis_t) of_host = job ? diagnose(job, &options, NULL) : NULL;

	if (of_host)
		adopt_late_threads(analysis->diagnosis, of_host);
}

/* Joined hosts have only the steps that they share, and not those of their ranks' threads. */
static void look_into_hosts(struct analysis *analysis)
{
	const struct job *job = analysis->job;
	int count = 0;

	if (job->hosts == 1 || analysis->selection->steps)
		return;
	for (uint32_t host = 0; host < job->hosts && count < MAX_HOSTS_LOOKED_INTO; host++)
		if (host_is_hybrid(analysis, host) && (host < 2 || has_late_rank(analysis, host))) {
			look_into_host(analysis, job->readers[host]);
			count++;
		}
}

static void find_crowded_cores(struct analysis *analysis)
{
	if (steps_say_little(analysis) && analysis->diagnosis->run.duration_ns >= MIN_JUDGED_NS)
		find_contention(analysis);
}

/* Each may read what those before it have filled in. The detectors come after them all. */
static void (*const summaries[])(struct analysis *analysis) = {
	summarise_steps,    find_late_workers,	look_into_hosts,  cap_savings_within_ranks,
	summarise_pipeline, find_inputs,	summarise_gauges, draw_up_account,
	find_lock_waits,    find_crowded_cores, find_holdups,	  find_blocking,
	summarise_path,
};

static void analysis_begin(struct analysis *analysis, struct job *job,
			   const struct diagnose_options *options)
{
	const struct timeline *timeline = job_timeline(job);

	*analysis = (struct analysis){
		.job = job,
		.selection = &options->selection,
		.timeline = timeline,
		.diagnosis = diagnosis_create(),
		.live = options->live,
		.only_stacks_recorded = options->only_stacks_recorded,
		.stop_ns = INT64_MAX,
		.holdups = array_of(struct holdup),
		.outcomes = g_new0(struct outcome, timeline->steps->len),
		.step_samples = g_new0(int64_t, timeline->steps->len),
		.serial_sites = g_new0(bool, timeline->sites->len),
	};
	step_sums_init(&analysis->step_sums);
	summarise_run(job, analysis->diagnosis);
	analysis->diagnosis->coverage =
		(struct coverage){ .complete = true, .steps = 1, .samples = 1 };
}

static struct diagnosis *analysis_end(struct analysis *analysis, GError **error)
{
	g_autoptr(diagnosis_t) diagnosis = analysis->diagnosis;

	step_sums_clear(&analysis->step_sums);
	g_clear_pointer(&analysis->account, account_destroy);
	g_array_unref(analysis->holdups);
	g_free(analysis->outcomes);
	g_free(analysis->step_samples);
	g_free(analysis->serial_sites);
	return job_check(analysis->job, error) ? g_steal_pointer(&diagnosis) : NULL;
}

struct diagnosis *diagnose(struct job *job, const struct diagnose_options *options, GError **error)
{
	int64_t deadline_ns = options->deadline_ns ? now_ns() + options->deadline_ns : 0;
	struct analysis analysis;

	analysis_begin(&analysis, job, options);
	struct coverage *coverage = &analysis.diagnosis->coverage;

	allow(&analysis, deadline_ns, STEPS_TIME_SHARE);
	sum_steps(&analysis, options->threads);
	allow(&analysis, deadline_ns, TOTALS_TIME_SHARE);
	count_totals(&analysis);
	allow(&analysis, deadline_ns, 1);
	if (!analysis.diagnosis->run.event) { /* whose samples say nothing of time */
		for (size_t i = 0; i < G_N_ELEMENTS(summaries); i++)
			summaries[i](&analysis);
		list_findings(&analysis);
	}
	coverage->complete &= coverage->steps == 1 && coverage->samples == 1;
	list_caveats(&analysis);
	write_verdict(&analysis);
	drop_unselected_threads(&analysis);
	return analysis_end(&analysis, error);
}

struct diagnosis *diagnose_briefly(struct job *job, const struct diagnose_options *options,
				   GError **error)
{
	struct analysis analysis;

	analysis_begin(&analysis, job, options);
	count_totals(&analysis);
	list_caveats(&analysis);
	return analysis_end(&analysis, error);
}
