/* The threads that do the job's work sleep for much of their time. */
#include <string.h>

#include "findings/account_text.h"
#include "findings/leftover.h"
#include "findings/wording.h"

static const char *action_for(struct diagnosis *diagnosis)
{
	const struct blocking *blocking = &diagnosis->blocking;

	if (!blocking->function)
		return diagnosis->run.wall ? "Raise -F to see where they wait."
					   : "Record with `--wall` to see where they wait.";
	bool at_lock = blocking->call &&
		       (strstr(blocking->call, "_mutex_") || strstr(blocking->call, "_rwlock_"));

	return diagnosis_format(
		diagnosis,
		at_lock ? "Do less under the lock that %s waits for, or split it."
			: "Shorten the wait in %s, or overlap it with work. If it is for "
			  "another thread, `--by thread -f` shows what that one does.",
		short_name(diagnosis, blocking->function));
}

void detect_blocked_job(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct blocking *blocking = &diagnosis->blocking;
	enum evidence evidence = diagnosis->efficiency.evidence;
	double left[LOSS_COUNT];

	/* A target that never runs is idle, not slow. */
	if (!blocking->notable || (evidence != EVIDENCE_STEPS && !diagnosis->samples.kept) ||
	    is_idle(detections->analysis))
		return;
	find_leftover(detections, left);
	double share = MIN(left[LOSS_BLOCKED] + left[LOSS_LOCK], blocking->share);

	if (share < MUCH_BLOCKED)
		return;
	struct finding *finding =
		finding_add(detections, FINDING_BLOCKED,
			    diagnosis->steps.barriers_seen ? evidence : EVIDENCE_SAMPLES);
	const char *fact = diagnosis_format(
		diagnosis, "The working threads are blocked for %s of the time.", PERCENT(share));

	finding->saving = share;
	finding->threshold = MUCH_BLOCKED;
	if (blocking->function)
		g_array_append_vals(finding->functions, &blocking->function, 1);
	finding->text = diagnosis_format(
		diagnosis, "%s%s%s", fact, where_blocked(diagnosis, "They wait"),
		blocking->function || diagnosis->run.wall ? "" : " --wall shows where.");
	finding_advise(detections, finding, "blocked", fact, action_for(diagnosis));
}
