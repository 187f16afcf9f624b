/* Matches two diagnoses' findings by cause and place. Thread ids mean nothing in another run. */

#include "compare/parts.h"

static bool are_alike(const struct finding *a, const struct finding *b)
{
	if (a->kind != b->kind ||
	    (a->kind == FINDING_STRAGGLER && !causes_agree(a->cause, b->cause)))
		return false;
	/* A pinned worker's lateness may be put down to its thread once, and once to its CPU. */
	if (a->follows == KIND_CPU || b->follows == KIND_CPU)
		return a->place.cpu == b->place.cpu;
	return g_str_equal(a->subject, b->subject);
}

static const struct finding *match_in(const GArray *findings, const struct finding *finding)
{
	array_each(struct finding, other, findings)
		if (are_alike(finding, other))
			return other;
	return NULL;
}

static const char *cause_of(const struct finding *finding)
{
	return finding->kind == FINDING_STRAGGLER && finding->cause != CAUSE_NONE
		       ? causes[finding->cause].name
		       : finding->suggestion.rule ?: finding_kind_names[finding->kind];
}

/* A finding that is within the floor of not being one can come and go by itself. */
static void add_change(struct comparison *comparison, const struct finding *before,
		       const struct finding *after)
{
	const struct finding *finding = after ?: before;
	struct finding_change change = {
		.fate = !before ? FATE_CAME
			: after ? FATE_STAYED
				: FATE_WENT,
		.cause = cause_of(finding),
		.place = finding->subject,
		.text = finding->text,
		.saving = { before ? before->saving : 0, after ? after->saving : 0 },
		.of_machine = finding->cause == CAUSE_STEAL ||
			      g_strcmp0(finding->suggestion.rule, "stranger-on-core") == 0,
	};
	bool marginal = change.fate != FATE_STAYED &&
			finding->saving - finding->threshold < comparison->floor;

	g_array_append_val(marginal ? comparison->marginal_findings : comparison->findings, change);
}

static int by_fate(const void *a, const void *b)
{
	return COMPARE(((const struct finding_change *)a)->fate,
		       ((const struct finding_change *)b)->fate);
}

void compare_findings(struct comparison *comparison)
{
	const GArray *before = comparison->runs[BEFORE].diagnosis->findings;
	const GArray *after = comparison->runs[AFTER].diagnosis->findings;

	array_each(struct finding, finding, after)
		add_change(comparison, match_in(before, finding), finding);
	array_each(struct finding, finding, before)
		if (!match_in(after, finding))
			add_change(comparison, finding, NULL);
	g_array_sort(comparison->findings, by_fate);
}
