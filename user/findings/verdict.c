/* The verdict is the first finding's text. This says what can be said of a job that has none. */
#include "account/account.h"
#include "findings/account_text.h"
#include "findings/detector.h"
#include "findings/findings.h"
#include "findings/wording.h"

/* Any real job loses a little: to interrupts, to jitter at its barriers, to the profiler. */
#define MIN_HEALTHY_USEFUL 0.9

/* With fewer, a worker that spins for a tenth of its time may well show no sign of it. */
#define MIN_HEALTHY_SAMPLES 20

/* Of the run. */
#define NOTABLE_STARTUP 0.2

static bool has_steps(const struct diagnosis *diagnosis)
{
	return diagnosis->steps.source != SOURCE_WINDOW && diagnosis->steps.count;
}

static const char *first_finding(const struct analysis *analysis)
{
	const GArray *findings = analysis->diagnosis->findings;

	return findings->len ? g_array_index(findings, struct finding, 0).text : NULL;
}

static const char *by_events(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct function_summary *most = (const void *)diagnosis->functions->data;

	if (!diagnosis->run.event)
		return NULL;
	if (!diagnosis->functions->len)
		return diagnosis_format(diagnosis,
					"No samples: the target had too few %s. Raise -F.",
					diagnosis->run.event);
	return diagnosis_format(
		diagnosis, "Of about %.0f %s, %s came in %s.",
		(double)diagnosis->selected_samples * (double)diagnosis->run.event_period,
		diagnosis->run.event,
		PERCENT(ratio((double)most->self, (double)diagnosis->selected_samples)),
		short_name(diagnosis, most->name));
}

static const char *no_samples(const struct analysis *analysis)
{
	const char *why = has_steps(analysis->diagnosis) ? NULL : why_no_samples(analysis);

	return why ? diagnosis_format(analysis->diagnosis, "%s%s", why,
				      where_blocked(analysis->diagnosis, "It waits"))
		   : NULL;
}

static const char *too_short(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	return diagnosis->run.duration_ns < MIN_JUDGED_NS && !has_steps(diagnosis)
		       ? about_short_run(diagnosis)
		       : NULL;
}

/* The rest are a first sentence, which the account's figures follow. */

static const char *accelerator(const struct analysis *analysis)
{
	return analysis->diagnosis->efficiency.lost[LOSS_ACCELERATOR] > 0
		       ? "The job waits for an accelerator, so it cannot be judged from its CPUs "
			 "alone."
		       : NULL;
}

static const char *idle(const struct analysis *analysis)
{
	if (is_idle(analysis))
		return diagnosis_format(analysis->diagnosis, "The target was mostly idle.%s",
					where_blocked(analysis->diagnosis, "It waits"));
	return has_time_to_spare(analysis) ? "No worker is kept busy: the target seems to wait for "
					     "work, as a server with time to spare does."
					   : NULL;
}

static const char *small_straggler(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct straggler *worst = (const void *)diagnosis->stragglers->data;

	if (!diagnosis->stragglers->len)
		return NULL;
	return diagnosis_format(diagnosis,
				"No straggler worth mending: %s on CPU %" PRId64
				" %s, but that costs only %s of the time.",
				thread_in_words(diagnosis, &worst->place), worst->place.cpu,
				causes[worst->cause].phrase, PERCENT(worst->saving));
}

static const char *slow_steps(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	return has_steps(diagnosis) && diagnosis->steps.pattern == PATTERN_RARE &&
			       diagnosis->slow_steps.saving >= MIN_LEADING_SAVING
		       ? about_slow_steps(diagnosis)
		       : NULL;
}

static const char *one_worker_in_steps(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct step_summary *steps = &diagnosis->steps;

	if (!has_steps(diagnosis) || steps->workers > 1 || diagnosis->efficiency.workers > 1)
		return NULL;
	return diagnosis_format(diagnosis, "No straggler: one worker takes %s a step.%s",
				DURATION(steps->median_ns),
				steps->source == SOURCE_MPI
					? " To compare it with other ranks, name all their "
					  "recordings to one report."
					: "");
}

static const char *time_lost(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	if (diagnosis->efficiency.useful >= MIN_HEALTHY_USEFUL)
		return NULL;
	return has_steps(diagnosis) && diagnosis->steps.pattern == PATTERN_ROTATING
		       ? about_waiting(diagnosis)
		       : "Some time was lost, but no one cause stands out.";
}

static const char *spinning_unseen(const struct analysis *analysis)
{
	if (analysis->account->by_steps)
		return NULL;
	if (!analysis->account->sees_spinning)
		return "No cause was found, but a recording this old does not tell spinning from "
		       "work; record again.";
	return analysis->diagnosis->samples.kept < MIN_HEALTHY_SAMPLES
		       ? "No cause was found, but there are too few samples to tell spinning from "
			 "work; run for longer, or raise -F."
		       : NULL;
}

static const char *healthy(const struct analysis *analysis)
{
	return analysis->diagnosis->efficiency.workers > 1
		       ? "No straggler, and nothing else holds the job back."
		       : "One thread does the work, and nothing holds it back but its own code.";
}

static const char *about_startup(struct diagnosis *diagnosis)
{
	const struct efficiency *efficiency = &diagnosis->efficiency;
	double share = ratio((double)(efficiency->startup_ns + efficiency->shutdown_ns),
			     (double)diagnosis->run.duration_ns);

	return share < NOTABLE_STARTUP
		       ? ""
		       : diagnosis_format(diagnosis,
					  " That leaves out start-up and shut-down, which took %s "
					  "of the run.",
					  PERCENT(share));
}

typedef const char *wording(const struct analysis *analysis);

static const char *first_to_apply(const struct analysis *analysis, wording *const *wordings)
{
	const char *text = NULL;

	for (; *wordings && !text; wordings++)
		text = (*wordings)(analysis);
	return text;
}

static const char *by_the_account(const struct analysis *analysis)
{
	static wording *const leads[] = { accelerator,
					  idle,
					  small_straggler,
					  slow_steps,
					  one_worker_in_steps,
					  time_lost,
					  spinning_unseen,
					  healthy,
					  NULL };
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct efficiency *efficiency = &diagnosis->efficiency;
	bool lost_much = efficiency->useful < MIN_HEALTHY_USEFUL;

	return diagnosis_format(
		diagnosis, "%s%s Of %s, %s was useful%s%s.%s", about_program(diagnosis),
		first_to_apply(analysis, leads), whose_time(diagnosis), PERCENT(efficiency->useful),
		lost_much ? "; " : "", lost_much ? largest_losses(diagnosis, efficiency->lost) : "",
		about_startup(diagnosis));
}

void write_verdict(const struct analysis *analysis)
{
	static wording *const verdicts[] = { first_finding, why_none_pass_filters,
					     by_events,	    no_samples,
					     too_short,	    by_the_account,
					     NULL };

	analysis->diagnosis->verdict = first_to_apply(analysis, verdicts);
}
