/* Matches two diagnoses' findings by cause and place. Thread ids mean nothing in another run. */
#include "base/text.h"
#include "compare/parts.h"

#define INPUT_BOUND "input-bound"
#define SERIAL_SECTION "serial-section"

struct finding_of_run {
	const char *cause, *place, *text;
	const char *core; /* of a straggler; else NULL */
	bool follows_core;
	double saving;
};

static struct finding_of_run of_straggler(struct comparison *comparison,
					  const struct straggler *straggler)
{
	struct finding_of_run finding = {
		cause_names[straggler->cause],
		.text = straggler->text,
		.core = comparison_text(comparison, "CPU %" PRId64, straggler->place.cpu),
		.follows_core = straggler->kind == KIND_CPU,
		.saving = straggler->saving,
	};

	if (finding.follows_core)
		finding.place = finding.core;
	else if (straggler->site)
		finding.place = comparison_text(comparison, "barrier in %s", straggler->site);
	else
		finding.place = comparison_text(comparison, "thread %s", straggler->place.name);
	return finding;
}

static void add_input_findings(struct comparison *comparison, const struct diagnosis *diagnosis,
			       GArray *findings)
{
	array_each(struct input, input, diagnosis->inputs) {
		struct finding_of_run finding = {
			INPUT_BOUND, comparison_text(comparison, "thread %s", input->place.name),
			comparison_text(comparison, "%s waits for input for %s of its time.",
					input->place.name, percent_text(input->share).s),
			.saving = input->share
		};

		if (input->starved)
			g_array_append_val(findings, finding);
	}
	array_each(struct gauge, gauge, diagnosis->gauges) {
		const char *place = comparison_text(comparison, "gauge %s%s%s", gauge->name,
						    *gauge->label ? " of " : "", gauge->label);
		struct finding_of_run finding = {
			INPUT_BOUND, place,
			comparison_text(comparison, "The %s runs dry, which costs %s.", place,
					percent_text(gauge->saving).s),
			.saving = gauge->saving
		};

		if (gauge->starves)
			g_array_append_val(findings, finding);
	}
}

static GArray *findings_of(struct comparison *comparison, enum side side)
{
	const struct diagnosis *diagnosis = comparison->runs[side].diagnosis;
	GArray *findings = array_of(struct finding_of_run);

	array_each(struct straggler, straggler, diagnosis->stragglers) {
		struct finding_of_run finding = of_straggler(comparison, straggler);

		g_array_append_val(findings, finding);
	}
	add_input_findings(comparison, diagnosis, findings);
	array_each(struct suggestion, suggestion, diagnosis->suggestions) {
		struct finding_of_run finding = { SERIAL_SECTION, "the job", suggestion->evidence,
						  .saving = diagnosis->steps.serial };

		if (g_str_equal(suggestion->rule, SERIAL_SECTION))
			g_array_append_val(findings, finding);
	}
	return findings;
}

/* One run may have had the evidence to choose between two causes that the other left open. */
static bool leaves_open(const char *cause, const char *other)
{
	return g_str_equal(cause, cause_names[CAUSE_MORE_WORK_OR_SLOW_CORE]) &&
	       (g_str_equal(other, cause_names[CAUSE_MORE_WORK]) ||
		g_str_equal(other, cause_names[CAUSE_SLOW_CORE]));
}

static bool are_alike(const struct finding_of_run *a, const struct finding_of_run *b)
{
	if (!g_str_equal(a->cause, b->cause) && !leaves_open(a->cause, b->cause) &&
	    !leaves_open(b->cause, a->cause))
		return false;
	/* A pinned worker's lateness may be put down to its thread once, and once to its CPU. */
	if (a->follows_core || b->follows_core)
		return g_strcmp0(a->core, b->core) == 0;
	return g_str_equal(a->place, b->place);
}

static const struct finding_of_run *match_in(const GArray *findings,
					     const struct finding_of_run *finding)
{
	array_each(struct finding_of_run, other, findings)
		if (are_alike(finding, other))
			return other;
	return NULL;
}

static int by_fate(const void *a, const void *b)
{
	return COMPARE(((const struct finding_change *)a)->fate,
		       ((const struct finding_change *)b)->fate);
}

/* A finding that costs less than the floor can come and go by itself. */
void compare_findings(struct comparison *comparison)
{
	g_autoptr(GArray) before = findings_of(comparison, BEFORE);
	g_autoptr(GArray) after = findings_of(comparison, AFTER);

	array_each(struct finding_of_run, finding, after) {
		const struct finding_of_run *old = match_in(before, finding);
		struct finding_change change = { old ? FATE_STAYED : FATE_CAME,
						 finding->cause,
						 finding->place,
						 finding->text,
						 { old ? old->saving : 0, finding->saving } };

		if (old || finding->saving >= comparison->floor)
			g_array_append_val(comparison->findings, change);
	}
	array_each(struct finding_of_run, finding, before) {
		struct finding_change change = { FATE_WENT,
						 finding->cause,
						 finding->place,
						 finding->text,
						 { finding->saving } };

		if (!match_in(after, finding) && finding->saving >= comparison->floor)
			g_array_append_val(comparison->findings, change);
	}
	g_array_sort(comparison->findings, by_fate);
}
