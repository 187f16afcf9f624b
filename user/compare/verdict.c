/* Says in a sentence or two what a comparison found, and what to beware of. */
#include <math.h>

#include "base/text.h"
#include "compare/parts.h"
#include "model/timeline.h"

#define NAME_COLUMNS 60

/* With fewer, even a function that has half of them and doubles can pass for noise. */
#define FEW_SAMPLES 200

/* Waiting for a CPU is worth a warning if it comes to most of the change in step time. */
#define EXPLAINING_SHARE 0.5

static void say_measure(GString *text, const char *subject, const struct measure *measure,
			const char *unit)
{
	g_string_append_printf(text, "%s %s from %s to %s%s%s", subject,
			       measure->change == CHANGE_GREW ? "rose" : "fell",
			       duration_text(measure->ns[BEFORE]).s,
			       duration_text(measure->ns[AFTER]).s, *unit ? " " : "", unit);
	if (measure->ns[BEFORE] > 0)
		g_string_append_printf(
			text, ", by %s",
			percent_text(fabs(measure_growth_ns(measure)) / measure->ns[BEFORE]).s);
	g_string_append_c(text, '.');
}

/* Returns whether any of the job's overall measures changed. */
static bool say_overall(GString *text, const struct comparison *comparison)
{
	static const char *const subjects[STEP_MEASURE_COUNT] = {
		"Slower: the mean step", "The median step", "The 90th percentile of step time",
		"The spread of step time"
	};
	const struct measure *steps = comparison->step_times;

	for (int i = 0; i < STEP_MEASURE_COUNT; i++) {
		if (!steps[i].change)
			continue;
		say_measure(text,
			    i == STEP_MEAN && steps[i].change == CHANGE_SHRANK
				    ? "Faster: the mean step"
				    : subjects[i],
			    &steps[i], "");
		return true;
	}
	if (comparison->basis == BASIS_STEP)
		g_string_append_printf(text,
				       "Step time is within noise, at %s before and %s after.",
				       duration_text(steps[STEP_MEAN].ns[BEFORE]).s,
				       duration_text(steps[STEP_MEAN].ns[AFTER]).s);
	if (comparison->work.change)
		say_measure(text, text->len ? " CPU time" : "CPU time", &comparison->work,
			    basis_phrases[comparison->basis]);
	else if (!text->len)
		g_string_append_printf(text, "CPU time is within noise, at %s before and %s after.",
				       duration_text(comparison->work.ns[BEFORE]).s,
				       duration_text(comparison->work.ns[AFTER]).s);
	return comparison->work.change != CHANGE_NONE;
}

static void say_function(GString *text, const struct comparison *comparison)
{
	const struct function_change *first = (const void *)comparison->functions->data;
	g_autofree char *name = text_shorten(first->frame.name, NAME_COLUMNS);

	g_string_append_printf(
		text, " %s %s%s, from %s to %s %s", name, change_names[first->self.change],
		comparison->functions->len > 1 ? " most" : "",
		duration_text(first->self.ns[BEFORE]).s, duration_text(first->self.ns[AFTER]).s,
		basis_phrases[comparison->basis]);
	if (first->callee || first->caller) {
		g_autofree char *other = text_shorten(first->callee ?: first->caller, NAME_COLUMNS);

		g_string_append_printf(text, first->callee ? " in %s" : ", under %s", other);
	}
	g_string_append_c(text, '.');
}

static bool say_findings(GString *text, const struct comparison *comparison)
{
	int counts[FATE_COUNT] = { 0 };

	array_each(struct finding_change, finding, comparison->findings)
		counts[finding->fate]++;
	for (int fate = 0; fate < FATE_STAYED; fate++)
		if (counts[fate])
			g_string_append_printf(text, " %d finding%s %s.", counts[fate],
					       counts[fate] > 1 ? "s" : "", fate_names[fate]);
	return counts[FATE_CAME] || counts[FATE_WENT];
}

static int main_sites(const struct timeline *timeline)
{
	int count = 0;

	array_each(struct site, site, timeline->sites)
		count += site->steps && site_is_main(timeline, site);
	return count;
}

/* Summed over the workers, in a mean step. Waiting for the hypervisor counts too. */
static double runnable_ns(const struct comparison *comparison, enum side side)
{
	const struct step_summary *steps = &comparison->runs[side].diagnosis->steps;
	double total_ns = 0;

	array_each(struct step_bin, bin, steps->series)
		total_ns += (double)bin->times.runnable_ns +
			    steps->steal * (double)bin->times.running_ns;
	return ratio(total_ns, (double)steps->count);
}

static bool load_explains_steps(const struct comparison *comparison)
{
	double growth_ns = measure_growth_ns(&comparison->step_times[STEP_MEAN]);
	bool changed = false;

	for (int i = 0; i < STEP_MEASURE_COUNT; i++)
		changed |= comparison->step_times[i].change != CHANGE_NONE;
	return changed && !comparison->functions->len && growth_ns != 0 &&
	       (runnable_ns(comparison, AFTER) - runnable_ns(comparison, BEFORE)) / growth_ns >=
		       EXPLAINING_SHARE;
}

static const char *machine_load(struct comparison *comparison)
{
	if (!load_explains_steps(comparison))
		return NULL;
	return comparison_text(comparison,
			       "That may be the machine's load and not the program: workers waited "
			       "for a CPU for %s a step before, and %s after.",
			       duration_text(runnable_ns(comparison, BEFORE)).s,
			       duration_text(runnable_ns(comparison, AFTER)).s);
}

static const char *few_samples(struct comparison *comparison)
{
	const int64_t *samples = flame_node(comparison->flame, ROOT_NODE)->total;

	if (MIN(samples[BEFORE], samples[AFTER]) >= FEW_SAMPLES)
		return NULL;
	return comparison_text(
		comparison,
		"With %" PRId64 " and %" PRId64
		" samples only a large change in a function shows; record for longer, "
		"or raise -F.",
		samples[BEFORE], samples[AFTER]);
}

static const char *steps_differ(struct comparison *comparison)
{
	const struct timeline *before = job_timeline(comparison->runs[BEFORE].job);
	const struct timeline *after = job_timeline(comparison->runs[AFTER].job);

	if (comparison->basis == BASIS_STEP && main_sites(before) != main_sites(after))
		return "The runs' steps end at different places, so a step may not be the same "
		       "work in both; record both with one --step SYMBOL.";
	if (timelines_are_alike(before, after))
		return NULL;
	if (before->source == SOURCE_WINDOW || after->source == SOURCE_WINDOW)
		return "Only one run has steps, so waiting counts as work in both; record both "
		       "with the same --step.";
	return "The runs' steps are of different kinds, so they are not compared step by step; "
	       "record both with the same --step.";
}

static const char *work_unknown(struct comparison *comparison)
{
	if (comparison->basis != BASIS_SECOND)
		return NULL;
	return "Without steps the work done is unknown, and on a busy CPU one function's growth "
	       "squeezes the others; record with --step SYMBOL, or a whole command.";
}

static bool has_caveat(const struct diagnosis *diagnosis, const struct caveat *wanted)
{
	array_each(struct caveat, caveat, diagnosis->caveats)
		if (g_str_equal(caveat->text, wanted->text))
			return true;
	return false;
}

static void add_caveats_of_run(struct comparison *comparison, enum side side)
{
	static const char *const leads[SIDES] = { "Before", "After" };

	array_each(struct caveat, caveat, comparison->runs[side].diagnosis->caveats) {
		bool of_both = has_caveat(comparison->runs[!side].diagnosis, caveat);
		struct caveat told = *caveat;

		told.text = comparison_text(comparison, "%s: %s",
					    of_both ? "Both runs" : leads[side], caveat->text);
		if (!of_both || side == BEFORE)
			g_array_append_val(comparison->caveats, told);
	}
}

static void list_caveats(struct comparison *comparison)
{
	static const struct {
		const char *kind;
		const char *(*word)(struct comparison *comparison);
	} rows[] = {
		{ .kind = "machine-load", .word = machine_load },
		{ .kind = "too-short", .word = few_samples },
		{ .kind = "steps-differ", .word = steps_differ },
		{ .kind = "work-unknown", .word = work_unknown },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		struct caveat caveat = { .kind = rows[i].kind,
					 .text = rows[i].word(comparison),
					 .of_verdict = true };

		if (caveat.text)
			g_array_append_val(comparison->caveats, caveat);
		comparison->caveat = comparison->caveat ?: caveat.text;
	}
	for (int side = 0; side < SIDES; side++)
		add_caveats_of_run(comparison, side);
}

/* All that differs is what waiting for a CPU explains, and the findings about that. */
static bool only_load_differs(const struct comparison *comparison, bool overall)
{
	bool of_machine = false;

	array_each(struct finding_change, finding, comparison->findings) {
		if (finding->fate != FATE_STAYED && !finding->of_machine)
			return false;
		of_machine |= finding->fate != FATE_STAYED;
	}
	if (comparison->functions->len || comparison->work.change)
		return false;
	return overall ? load_explains_steps(comparison) : of_machine;
}

void word_comparison(struct comparison *comparison)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool overall = say_overall(text, comparison);

	if (comparison->functions->len)
		say_function(text, comparison);
	else if (overall)
		g_string_append(text, " No one function changed beyond noise.");
	bool differs = say_findings(text, comparison) || overall || comparison->functions->len;
	const char *lead =
		differs ? "No change in the program; the machine's load differed. " : "No change. ";

	comparison->changed = differs && !only_load_differs(comparison, overall);
	comparison->verdict =
		comparison_text(comparison, "%s%s", comparison->changed ? "" : lead, text->str);
	list_caveats(comparison);
}
