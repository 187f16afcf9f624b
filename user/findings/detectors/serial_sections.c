/* One worker runs alone for much of the time in steps. */
#include "findings/detector.h"
#include "findings/wording.h"

/* Some serial work is part of any healthy job. */
#define MUCH_SERIAL 0.15

/* A quota that runs out between two parallel regions makes the gap look like serial work. */
static bool is_throttled(const struct diagnosis *diagnosis)
{
	array_each(struct straggler, straggler, diagnosis->stragglers)
		if (straggler->cause == CAUSE_THROTTLED)
			return true;
	return false;
}

void detect_serial_sections(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct site_summary *most = NULL;
	double serial = MIN(diagnosis->steps.serial, 1);

	array_each(struct site_summary, site, diagnosis->sites)
		most = !most || site->serial_ns > most->serial_ns ? site : most;
	if (!most || serial < MUCH_SERIAL || is_throttled(diagnosis))
		return;
	struct finding *finding = finding_add(detections, FINDING_SERIAL, EVIDENCE_STEPS);
	const char *site = short_name(diagnosis, most->name);

	finding->saving = serial;
	finding->shared_saving = serial * (1 - 1 / (double)MAX(most->workers, 1));
	finding->text = as_sentence(
		diagnosis,
		diagnosis_format(
			diagnosis,
			"serial sections take %s of the time, most of all on the way to %s. "
			"Sharing them out would save %s.",
			PERCENT(serial), site, PERCENT(finding->shared_saving)));
	finding_advise(
		detections, finding, "serial-section",
		diagnosis_format(
			diagnosis,
			"One worker runs alone for %s of the time, most of all on the way to %s.",
			PERCENT(serial), site),
		diagnosis_format(diagnosis,
				 "More CPUs cannot shorten that: find it in thread %" PRId64
				 " with `--by thread -f`, and share it out or overlap it.",
				 most->team));
}
