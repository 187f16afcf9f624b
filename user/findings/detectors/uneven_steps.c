/* Workers wait for one another, and no one straggler accounts for it. */
#include "findings/detector.h"
#include "findings/wording.h"

/* With workers that are known to be late, this much waiting is no longer chance. */
#define MUCH_WAITING_FOR_STRAGGLERS 0.10

static bool is_explained(const struct detections *detections)
{
	for (guint i = 0; i < detections->all->len; i++) {
		const struct detection *detection = detections->all->pdata[i];

		if (detection->finding.kind != FINDING_SERIAL &&
		    detection->finding.saving >= MIN_LEADING_SAVING)
			return true;
	}
	return detections->diagnosis->pipeline.steps ||
	       detections->diagnosis->steps.steal >= MUCH_STEAL;
}

/* Workers that take turns on too few CPUs must wait. Only the CPUs' unused time can be won. */
static double saving_of(const struct diagnosis *diagnosis, double lost)
{
	double running_ns = 0;

	if (diagnosis->steps.workers <= diagnosis->run.cpus)
		return MIN(lost, 1);
	array_each(struct step_bin, bin, diagnosis->steps.series)
		running_ns += (double)bin->times.running_ns;
	double used =
		ratio(running_ns, (double)diagnosis->run.cpus * (double)diagnosis->steps.total_ns);

	return CLAMP(MIN(lost, 1 - used), 0, 1);
}

static const char *action_for(const struct diagnosis *diagnosis)
{
	if (diagnosis->steps.workers > diagnosis->run.cpus)
		return "Start no more workers than there are CPUs.";
	if (diagnosis->stragglers->len)
		return "Mend all the late workers together.";
	if (diagnosis->steps.pattern == PATTERN_RARE)
		return "See what runs in the slow steps with `--steps slow`, and have all workers "
		       "do "
		       "it in the same step.";
	if (diagnosis->steps.iterations)
		return "Overlap the exchanges with work, or even out the work between each two.";
	return diagnosis->steps.barriers_seen
		       ? "Do more work between barriers, or hand it out in smaller pieces."
		       : "See what they wait for with `--wall`.";
}

/* When one of two equally late workers is mended, the job still waits for the other. */
static const char *about_several(struct diagnosis *diagnosis)
{
	return diagnosis_format(diagnosis,
				"Workers wait for %s of the time, but mending any one late worker "
				"alone would save little.",
				PERCENT(diagnosis->steps.waiting));
}

void detect_uneven_steps(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct step_summary *steps = &diagnosis->steps;
	const struct slow_steps *slow = &diagnosis->slow_steps;
	bool several = diagnosis->stragglers->len > 1;
	double threshold = several ? MUCH_WAITING_FOR_STRAGGLERS : MUCH_WAITING;

	if (steps->waiting < threshold || !diagnosis->sites->len || is_explained(detections))
		return;
	struct finding *finding = finding_add(detections, FINDING_UNEXPLAINED, EVIDENCE_STEPS);
	const char *fact = diagnosis_format(
		diagnosis, "Workers wait%s for %s of the time, most of all in %s.",
		steps->barriers_seen && !steps->iterations ? " at barriers" : "",
		PERCENT(steps->waiting),
		short_name(diagnosis,
			   g_array_index(diagnosis->sites, struct site_summary, 0).name));

	finding->threshold = threshold;
	if (steps->pattern == PATTERN_RARE && !diagnosis->stragglers->len) {
		finding->cause = slow->cause;
		finding->functions = slow->functions;
		finding->saving = saving_of(diagnosis, slow->saving);
		finding->text = about_slow_steps(diagnosis);
	} else {
		finding->saving = finding->shared_saving = saving_of(diagnosis, steps->waiting);
		finding->text = diagnosis->stragglers->len ? about_several(diagnosis)
							   : about_waiting(diagnosis);
	}
	finding_advise(detections, finding, "barrier-wait", fact, action_for(diagnosis));
}
