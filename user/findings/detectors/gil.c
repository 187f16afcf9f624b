/* Python's threads queue for the lock that lets one of them run. */
#include "findings/detector.h"
#include "findings/own_code.h"
#include "findings/wording.h"

/* Of the workers' time. Every thread that comes back from a system call waits a little. */
#define MUCH_GIL_WAITING 0.08

static bool holds_it(G_GNUC_UNUSED const void *context, const struct sample *sample)
{
	return sample->row.holds_gil && sample->row.state == THREAD_ON_CPU;
}

static bool awaits_it(G_GNUC_UNUSED const void *context, const struct sample *sample)
{
	return sample_activity(&sample->row) == ACTIVITY_GIL;
}

void detect_gil(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	double lost = diagnosis->efficiency.lost[LOSS_GIL];

	if (lost < MUCH_GIL_WAITING || diagnosis->efficiency.steady_ns < MIN_JUDGED_NS)
		return;
	struct finding *finding = finding_add(detections, FINDING_LOCK, EVIDENCE_SAMPLES);

	finding->cause = CAUSE_GIL;
	finding->saving = lost;
	finding->subject = "the GIL";
	finding->waits_in = diagnosis_array(diagnosis, sizeof(char *));
	list_own_code(detections->analysis, holds_it, NULL, finding->functions);
	list_own_code(detections->analysis, awaits_it, NULL, finding->waits_in);
	const char *fact = diagnosis_format(
		diagnosis,
		"Python's threads wait for its global lock (the GIL) for %s of their time.%s%s%s",
		PERCENT(lost), finding->functions->len ? " Its holder is" : "",
		in_functions(diagnosis, finding->functions), finding->functions->len ? "." : "");

	finding->text = diagnosis_format(diagnosis, "%s Running them side by side would save %s.",
					 fact, PERCENT(finding->saving));
	finding_advise(detections, finding, causes[CAUSE_GIL].rule, fact, causes[CAUSE_GIL].action);
}
