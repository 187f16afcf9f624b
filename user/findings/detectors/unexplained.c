/* Much time was lost, and no other finding says why. It must be the last detector. */
#include "findings/account_text.h"
#include "findings/leftover.h"
#include "findings/wording.h"

/* What to try, by the largest loss. One that has no row here is no reason for this finding. */
static const char *const actions[LOSS_COUNT] = {
	[LOSS_WAITING] = ("See what runs meanwhile with `--critical -f`, and where the others wait "
			  "with `--wall --by state -f`. If they take turns, give each more work "
			  "between hand-overs."),
	[LOSS_COMMUNICATION] = "Send fewer and larger messages, or overlap them with work.",
	[LOSS_SERIAL] = "See what runs alone with `--critical -f`, and share it out.",
	[LOSS_LOCK] = "See which locks they wait for with `--wall --by state -f`.",
	[LOSS_BLOCKED] = "See where they sleep with `--wall`.",
	[LOSS_PREEMPTED] = "See what else runs on their CPUs with `-a`.",
	[LOSS_THROTTLED] = "Raise the CPU quota, or start fewer workers.",
	[LOSS_INTERRUPTS] = "Move the busy interrupts in /proc/interrupts to other CPUs.",
	[LOSS_GC] = "Allocate less, or give the collector a larger heap.",
	[LOSS_GIL] = "Use processes instead of threads, or move the work into native code.",
};

/* Then what the job waits for is out of our sight, and the verdict or a caveat says so. */
static bool waits_for_the_unseen(const struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	return diagnosis->efficiency.lost[LOSS_ACCELERATOR] >= MUCH_WAITING ||
	       diagnosis->efficiency.lost[LOSS_STEAL] >= MUCH_STEAL ||
	       diagnosis->steps.steal >= MUCH_STEAL || diagnosis->efficiency.workers == 1 ||
	       has_time_to_spare(analysis);
}

void detect_unexplained(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	double left[LOSS_COUNT], all = 0;
	int largest = 0;

	if (diagnosis->efficiency.steady_ns < MIN_JUDGED_NS || !diagnosis->samples.kept ||
	    is_idle(detections->analysis))
		return;
	find_leftover(detections, left);
	if (waits_for_the_unseen(detections->analysis))
		left[LOSS_WAITING] = left[LOSS_SERIAL] = 0;
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		left[loss] = actions[loss] ? left[loss] : 0;
		largest = left[loss] > left[largest] ? loss : largest;
		all += left[loss];
	}
	if (all < MUCH_WAITING)
		return;
	struct finding *finding =
		finding_add(detections, FINDING_UNEXPLAINED, diagnosis->efficiency.evidence);

	finding->saving = all;
	finding->threshold = MUCH_WAITING;
	finding->text =
		diagnosis_format(diagnosis, "%sNo cause was found for the loss of %s of %s: %s.",
				 about_program(diagnosis), PERCENT(all), whose_time(diagnosis),
				 largest_losses(diagnosis, left));
	finding_advise(detections, finding, "unexplained",
		       diagnosis_format(diagnosis, "Of %s, %s went to %s.", whose_time(diagnosis),
					PERCENT(left[largest]), losses[largest].phrase),
		       actions[largest]);
}
