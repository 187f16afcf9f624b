/* The verdict is the first finding's text. This says what can be said of a job that has none. */
#include "findings/findings.h"
#include "findings/wording.h"

/* Of the time in steps: too little for a finding, but worth a word. */
#define NOTABLE_SERIAL 0.10

static bool has_steps(const struct diagnosis *diagnosis)
{
	return diagnosis->steps.source != SOURCE_WINDOW && diagnosis->steps.count;
}

static const char *first_finding(const struct analysis *analysis)
{
	const GArray *findings = analysis->diagnosis->findings;

	return findings->len ? g_array_index(findings, struct finding, 0).text : NULL;
}

static const char *small_straggler(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct straggler *worst = (const void *)diagnosis->stragglers->data;

	if (!diagnosis->stragglers->len)
		return NULL;
	return diagnosis_format(diagnosis,
				"No straggler worth mending: thread %" PRId64
				" (%s) on CPU %" PRId64 " %s, but that costs only %s of the time.",
				worst->place.tid, worst->place.name, worst->place.cpu,
				causes[worst->cause].phrase, PERCENT(worst->saving));
}

static const char *one_worker(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct step_summary *steps = &diagnosis->steps;

	if (!has_steps(diagnosis) || steps->workers > 1 || steps->pattern == PATTERN_RARE)
		return NULL;
	return diagnosis_format(diagnosis, "No straggler: one worker takes %s a step.%s",
				DURATION(steps->median_ns),
				steps->source == SOURCE_MPI
					? " To compare it with other ranks, name all their "
					  "recordings to one report."
					: "");
}

static const char *balance(const struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	if (!has_steps(diagnosis))
		return NULL;
	const char *text = diagnosis->steps.pattern == PATTERN_RARE ? about_slow_steps(diagnosis)
								    : about_waiting(diagnosis);

	return diagnosis->steps.serial < NOTABLE_SERIAL
		       ? text
		       : diagnosis_format(diagnosis, "%s Serial sections take %s of the time.",
					  text, PERCENT(diagnosis->steps.serial));
}

static const char *no_samples(const struct analysis *analysis)
{
	const char *why = why_no_samples(analysis);

	return why ? diagnosis_format(analysis->diagnosis, "%s%s", why,
				      where_blocked(analysis->diagnosis, "It waits"))
		   : NULL;
}

static const char *too_short(const struct analysis *analysis)
{
	return analysis->diagnosis->run.duration_ns < MIN_JUDGED_NS
		       ? about_short_run(analysis->diagnosis)
		       : NULL;
}

static const char *no_crowded_core(G_GNUC_UNUSED const struct analysis *analysis)
{
	return "No straggler: no core kept the target waiting more than the rest.";
}

/* The first that has something to say is the verdict. The last always has. */
static const char *(*const verdicts[])(const struct analysis *analysis) = {
	first_finding, why_none_pass_filters, small_straggler, one_worker, balance, no_samples,
	too_short,     no_crowded_core,
};

void write_verdict(const struct analysis *analysis)
{
	for (size_t i = 0; i < G_N_ELEMENTS(verdicts) && !analysis->diagnosis->verdict; i++)
		analysis->diagnosis->verdict = verdicts[i](analysis);
}
