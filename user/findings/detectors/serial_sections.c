/* One thread runs alone for much of the time, before it sets the workers to work. */
#include "findings/detector.h"
#include "findings/wording.h"
#include "holdups/holdup.h"

static const char *where_in_steps(struct diagnosis *diagnosis, const struct holdup *serial)
{
	const struct site_summary *most = NULL;

	array_each(struct site_summary, site, diagnosis->sites)
		most = !most || site->serial_ns > most->serial_ns ? site : most;
	if (serial->evidence != EVIDENCE_STEPS || !most)
		return "";
	return diagnosis_format(diagnosis, ", most of all on the way to %s",
				short_name(diagnosis, most->name));
}

static const char *action_for(struct diagnosis *diagnosis, const struct holdup *serial)
{
	if (!serial->functions->len)
		return "More CPUs cannot shorten that: find it with `--by thread -f`, and share it "
		       "out or overlap it.";
	return diagnosis_format(
		diagnosis,
		serial->asleep
			? "More CPUs cannot shorten that: overlap the wait%s with the workers' "
			  "work."
			: "More CPUs cannot shorten that: share out the work%s, or overlap it "
			  "with the workers' own.",
		in_functions(diagnosis, serial->functions));
}

void detect_serial_sections(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct holdup *serial = holdup_of(detections->analysis, FINDING_SERIAL);

	if (!serial || serial->saving < MUCH_SERIAL)
		return;
	struct finding *finding = finding_add(detections, FINDING_SERIAL, serial->evidence);
	const char *where = diagnosis_format(
		diagnosis, "%s of the time%s%s", PERCENT(serial->saving),
		in_functions(diagnosis, serial->functions), where_in_steps(diagnosis, serial));

	finding->place = serial->place;
	finding->functions = serial->functions;
	finding->waiters = serial->waiters;
	finding->saving = serial->saving;
	finding->shared_saving = serial->shared_saving;
	finding->threshold = MUCH_SERIAL;
	finding->text = diagnosis_format(diagnosis,
					 "Serial sections take %s. Sharing them out would save %s.",
					 where, PERCENT(serial->shared_saving));
	finding_advise(detections, finding, "serial-section",
		       diagnosis_format(diagnosis, "One worker runs alone for %s.", where),
		       action_for(diagnosis, serial));
}
