/* All that limits trust in a report. A new caveat is a function and a row at the end. */
#include "findings/findings.h"
#include "findings/stack_caveats.h"
#include "findings/wording.h"
#include "model/path.h"

/* Any run loses its first steps at each place, while the probes are put in. */
#define USUAL_STEPS_LEFT_OUT 5
#define USUAL_SHARE_LEFT_OUT 0.02

static void deadline(const struct analysis *analysis, GString *text)
{
	const struct coverage *coverage = &analysis->diagnosis->coverage;

	if (!coverage->complete)
		say(text,
		    "The deadline cut this short: it covers %s of the steps, spread over the run, "
		    "and the first %s of the samples.",
		    PERCENT(coverage->steps), PERCENT(coverage->samples));
}

static void say_command_end(GString *text, const struct run *run, bool name_host)
{
	g_autofree char *who = g_strconcat("The command", name_host ? " on " : "",
					   name_host ? run->host : "", NULL);

	if (run->command_end == COMMAND_EXITED)
		say(text, "%s exited with status %" PRId64 ",", who, run->command_code);
	else
		say(text, "%s was %s by signal %" PRId64 " (%s),", who,
		    run->command_code == run->stop_signal ? "stopped along with the profiler"
							  : "killed",
		    run->command_code, g_strsignal((int)run->command_code));
	say(text, "so this may not be a profile of its usual work.");
}

static void command_failed(const struct analysis *analysis, GString *text)
{
	const struct job *job = analysis->job;
	uint32_t failures = 0;

	for (uint32_t host = 0; host < job->hosts; host++) {
		const struct run *run = job_run(job, host);

		if (run->command_end != COMMAND_UNKNOWN && run->command_code && !failures++)
			say_command_end(text, run, job->hosts > 1);
	}
	if (failures > 1)
		say(text, "It failed in %u of the %u recordings.", failures, job->hosts);
}

static void steal(const struct analysis *analysis, GString *text)
{
	if (analysis->diagnosis->steps.steal >= MUCH_STEAL)
		say(text,
		    "The hypervisor took %s of the job's CPU time, which makes times long and "
		    "uneven; ask for dedicated cores.",
		    PERCENT(analysis->diagnosis->steps.steal));
}

static void accelerator_unseen(const struct analysis *analysis, GString *text)
{
	double share = analysis->diagnosis->efficiency.lost[LOSS_ACCELERATOR];

	if (share > 0)
		say(text,
		    "The job waits for an accelerator for %s of the time, and what runs there is "
		    "not seen. Its maker's profiler shows that.",
		    PERCENT(share));
}

static void not_time(const struct analysis *analysis, GString *text)
{
	const struct run_summary *run = &analysis->diagnosis->run;

	if (run->event)
		say(text,
		    "Each sample stands for %" PRId64 " %s, and not for time. For an account and "
		    "findings, record without -e.",
		    run->event_period, run->event);
}

static void unprivileged(const struct analysis *analysis, GString *text)
{
	if (!run_is_unprivileged(job_run(analysis->job, 0)))
		return;
	say(text,
	    "This was recorded with perf events alone, so it has no steps, no critical path, no "
	    "kernel frames and no stacks of waiting threads, and cannot name what preempts the "
	    "job. Running with sudo, on Linux 6.1 or later, gives those; "
	    "`cprof-bpf check` says what is missing.");
	if (analysis->diagnosis->samples.lost_mappings)
		say(text, "Records of context switches were lost too, so the threads' times are "
			  "inexact.");
}

static void no_steps(const struct analysis *analysis, GString *text)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;
	const char *option = diagnosis->run.step_option;

	if (analysis->only_stacks_recorded || diagnosis->run.event || !diagnosis->samples.kept ||
	    run_is_unprivileged(job_run(analysis->job, 0)) ||
	    diagnosis->run.duration_ns < MIN_JUDGED_NS)
		return;
	if (g_str_equal(option, STEP_BY_ITERATION) && !analysis->timeline->named)
		say(text,
		    "No loop of MPI calls was found, so steps are %s. --step SYMBOL can name the "
		    "job's own.",
		    analysis->timeline->source == SOURCE_WINDOW ? "windows of time"
								: "from barrier to barrier");
	else if (analysis->timeline->source == SOURCE_WINDOW &&
		 (g_str_equal(option, "auto") || g_str_equal(option, STEP_BY_BARRIERS)))
		say(text, "No barrier was seen, so steps are windows of time. --step or --wait can "
			  "name the job's own.");
}

static void no_counters(const struct analysis *analysis, GString *text)
{
	array_each(struct finding, finding, analysis->diagnosis->findings)
		if (finding->cause == CAUSE_MORE_WORK_OR_SLOW_CORE && !text->len &&
		    finding->evidence == EVIDENCE_STEPS)
			say(text, "No hardware counters were read, which would tell more work from "
				  "a slow core.");
}

static void no_samples(const struct analysis *analysis, GString *text)
{
	const char *why = why_no_samples(analysis);

	if (why && !analysis->diagnosis->off_cpu->len &&
	    !g_str_equal(why, about_short_run(analysis->diagnosis)))
		say(text, "%s", why);
}

static void too_short(const struct analysis *analysis, GString *text)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	if (diagnosis->run.duration_ns >= MIN_JUDGED_NS || diagnosis->run.event)
		return;
	if (analysis->timeline->source == SOURCE_WINDOW)
		say(text, "%s", about_short_run(diagnosis));
	else
		say(text, "The run ended after %s, so a brief disturbance weighs much.",
		    DURATION(diagnosis->run.duration_ns));
}

static void filtered(const struct analysis *analysis, GString *text)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;
	const struct reader *reader = analysis->job->readers[0];
	const char *why = why_none_pass_filters(analysis);

	if (why) {
		say(text, "%s", why);
		return;
	}
	if (reader->narrowed)
		say(text, "This covers only %s to %s of a recording of %s.",
		    DURATION(reader->run.start_ns - reader->whole_start_ns),
		    DURATION(reader->run.end_ns - reader->whole_start_ns),
		    DURATION(reader->whole_end_ns - reader->whole_start_ns));
	if (selection_has_filters(analysis->selection))
		say(text,
		    "The filters keep %" PRId64 " of %" PRId64
		    " samples; cores' and threads' times are of the whole %s.",
		    diagnosis->selected_samples, diagnosis->samples.kept,
		    reader->narrowed ? "stretch" : "run");
}

static void path_unsure(const struct analysis *analysis, GString *text)
{
	if (analysis->selection->critical && why_path_is_unsure(job_path_trust(analysis->job)))
		say(text, "%s", why_path_is_unsure(job_path_trust(analysis->job)));
}

static void lost_samples(const struct analysis *analysis, GString *text)
{
	const struct sample_totals *samples = &analysis->diagnosis->samples;

	if (samples->lost_by_reason.ring_full)
		say(text, "A full ring lost %" PRId64 " of %" PRId64 " samples; lower -F.",
		    samples->lost_by_reason.ring_full, samples->taken);
	/* Until the recording is finished, they may yet be read. */
	if (samples->lost_by_reason.unread && analysis->diagnosis->run.finished)
		say(text, "Samples taken but never read: %" PRId64 " of %" PRId64 ".",
		    samples->lost_by_reason.unread, samples->taken);
}

static void steps_missed(const struct analysis *analysis, GString *text)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	if (diagnosis->steps.seen < 1)
		say(text, "Barriers came fast and were watched in bursts: %s of steps were seen.",
		    PERCENT(diagnosis->steps.seen));
	if ((double)diagnosis->steps.left_out >
		    MAX(USUAL_STEPS_LEFT_OUT,
			USUAL_SHARE_LEFT_OUT * analysis->timeline->steps->len) &&
	    analysis->timeline->source != SOURCE_WINDOW)
		say(text, "Steps left out as incomplete: %" PRId64 ".", diagnosis->steps.left_out);
	if (diagnosis->lost_marks)
		say(text, "Marks and readings lost to a full ring: %" PRId64 ".",
		    diagnosis->lost_marks);
}

static void fragments_missed(const struct analysis *analysis, GString *text)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	if (diagnosis->fragment_marks_skipped)
		say(text, "Fragment markers skipped as unbalanced, nested or cut off: %" PRId64 ".",
		    diagnosis->fragment_marks_skipped);
	if (diagnosis->pipeline.truncated)
		say(text, "Only the first million fragments were read.");
	if (diagnosis->run.hosts > 1 && diagnosis->pipeline.host)
		say(text, "The pipeline has the stages on %s alone.", diagnosis->pipeline.host);
}

static void readings_missed(const struct analysis *analysis, GString *text)
{
	if (analysis->diagnosis->readings_skipped)
		say(text, "Readings skipped as there were too many gauges: %" PRId64 ".",
		    analysis->diagnosis->readings_skipped);
}

static void ended_early(const struct analysis *analysis, GString *text)
{
	for (uint32_t host = 0; host < analysis->job->hosts && !text->len; host++)
		if (*job_run(analysis->job, host)->cut_short)
			say(text, "The recording ends early: %s.",
			    job_run(analysis->job, host)->cut_short);
}

static void unfinished(const struct analysis *analysis, GString *text)
{
	if (!analysis->diagnosis->run.finished && !analysis->live)
		say(text, "The recording was not finished, and may lack its last second.");
}

/* The gravest first. One that does not apply says nothing. See struct caveat for the flags. */
static const struct caveat_row {
	const char *kind;
	void (*word)(const struct analysis *analysis, GString *text);
	bool of_verdict, of_steps;
} rows[] = {
	{ .kind = "deadline", .word = deadline, .of_verdict = true, .of_steps = true },
	{ .kind = "command-failed", .word = command_failed, .of_verdict = true },
	{ .kind = "ended-early", .word = ended_early, .of_verdict = true },
	{ .kind = "accelerator-unseen", .word = accelerator_unseen, .of_verdict = true },
	{ .kind = "not-time", .word = not_time, .of_verdict = true },
	{ .kind = "unprivileged", .word = unprivileged, .of_verdict = true, .of_steps = true },
	{ .kind = "no-samples", .word = no_samples },
	{ .kind = "too-short", .word = too_short },
	{ .kind = "filtered", .word = filtered },
	{ .kind = "path-unsure", .word = path_unsure },
	{ .kind = "lost-samples", .word = lost_samples },
	{ .kind = "truncated-stacks", .word = truncated_stacks },
	{ .kind = "unnamed-code", .word = unnamed_code },
	{ .kind = "script-frames-missing", .word = script_frames_missing },
	{ .kind = "no-steps", .word = no_steps, .of_verdict = true, .of_steps = true },
	{ .kind = "steal", .word = steal, .of_steps = true },
	{ .kind = "no-counters", .word = no_counters, .of_steps = true },
	{ .kind = "steps-missed", .word = steps_missed, .of_steps = true },
	{ .kind = "fragments-missed", .word = fragments_missed, .of_steps = true },
	{ .kind = "readings-missed", .word = readings_missed, .of_steps = true },
	{ .kind = "unfinished", .word = unfinished },
};

void list_caveats(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	g_autoptr(GString) text = g_string_new(NULL);

	for (const struct caveat_row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
		row->word(analysis, g_string_truncate(text, 0));
		if (!text->len)
			continue;
		struct caveat caveat = { .kind = row->kind,
					 .text = diagnosis_text(diagnosis, text->str),
					 .of_verdict = row->of_verdict,
					 .of_steps = row->of_steps };

		g_array_append_val(diagnosis->caveats, caveat);
		if (caveat.of_verdict && !diagnosis->caveat)
			diagnosis->caveat = caveat.text;
	}
}
