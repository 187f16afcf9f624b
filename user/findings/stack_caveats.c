#include "findings/stack_caveats.h"

#include "base/languages.h"
#include "findings/wording.h"

#define MUCH_TRUNCATED 0.10
#define ENOUGH_SAMPLES 50

static const char *share_of(struct diagnosis *diagnosis, const struct blind_spot *spot)
{
	return diagnosis_text(diagnosis, PERCENT(ratio((double)spot->samples,
						       (double)diagnosis->selected_samples)));
}

static const char *maker_of(const struct blind_spot *spot)
{
	return language_of(spot->module) ? language_of(spot->module)->name : "a JIT";
}

static const char *to_get_names(struct diagnosis *diagnosis, const struct blind_spot *spot,
				const char *otherwise)
{
	const struct language *language = language_of(spot->module);

	if (language && language->naming)
		return diagnosis_format(diagnosis, "For names and whole stacks, %s.",
					language->naming);
	return language ? "It has no switch that would help." : otherwise;
}

static void explain_cut(struct diagnosis *diagnosis, const struct blind_spot *cut,
			struct suggestion *advice)
{
	const char *where =
		cut->is_generated
			? diagnosis_format(diagnosis, "code that %s has generated", maker_of(cut))
			: diagnosis_format(diagnosis, "%s%s%s",
					   short_name(diagnosis, cut->function),
					   *cut->module ? ", of " : "", cut->module);

	advice->evidence =
		diagnosis_format(diagnosis, "%s In %s, %s of all stop in %s.", advice->evidence,
				 cut->program, share_of(diagnosis, cut), where);
	if (cut->is_generated)
		advice->action = to_get_names(
			diagnosis, cut,
			"Have it keep frame pointers, or write unwind tables to a jitdump file.");
}

void truncated_stacks(const struct analysis *analysis, GString *text)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	const struct sample_totals *samples = &diagnosis->samples;
	int64_t truncated = samples->kept - samples->complete;
	double share = ratio((double)truncated, (double)samples->kept);
	struct suggestion advice = { .rule = "truncated-stacks",
				     .action =
					     "Raise --stack-limit for deep stacks; build code that "
					     "has no unwind tables with frame pointers." };

	if (samples->kept >= ENOUGH_SAMPLES && share >= MUCH_TRUNCATED) {
		advice.evidence = diagnosis_format(
			diagnosis, "%s of the stacks did not reach their root.", PERCENT(share));
		if (2 * samples->without_stack > truncated)
			advice.action = "The rings ran short: lower -F.";
		else if (diagnosis->cuts->len)
			explain_cut(diagnosis, (const void *)diagnosis->cuts->data, &advice);
		advice.text = diagnosis_format(diagnosis, "%s %s", advice.evidence, advice.action);
		say(text, "%s", advice.text);
		g_array_append_val(diagnosis->suggestions, advice);
	}
	if (samples->without_stack)
		say(text, "A ring ran short, so %" PRId64 " samples came without a stack.",
		    samples->without_stack);
}

void unnamed_code(const struct analysis *analysis, GString *text)
{
	struct diagnosis *diagnosis = analysis->diagnosis;

	array_each(struct blind_spot, spot, diagnosis->unnamed) {
		const struct language *language = language_of(spot->module);

		/* A name would only confirm that it spins, or that it interprets. */
		if (2 * spot->waiting > spot->samples || (language && language->hides_scripts))
			continue;
		if (spot->is_generated)
			say(text,
			    "%s of samples are in code that %s has generated in %s, and has not "
			    "named. %s",
			    share_of(diagnosis, spot), maker_of(spot), spot->program,
			    to_get_names(diagnosis, spot,
					 "Have it write a perf map or a jitdump file."));
		else
			say(text,
			    "%s of samples have no name in %s, which %s runs and which is "
			    "stripped: install its -dbgsym or "
			    "-debuginfo package, or set DEBUGINFOD_URLS, and record again.",
			    share_of(diagnosis, spot), spot->module, spot->program);
		break;
	}
	if (diagnosis->samples.lost_mappings)
		say(text, "Some mappings were missed, so short processes may lack names.");
}

void script_frames_missing(const struct analysis *analysis, GString *text)
{
	array_each(struct blind_spot, spot, analysis->diagnosis->hidden_scripts)
		say(text,
		    "%s of samples are in %s, which runs %s. Its script frames are not shown, only "
		    "the interpreter's; a profiler for %s shows them.",
		    share_of(analysis->diagnosis, spot), spot->program, spot->language,
		    spot->language);
}
