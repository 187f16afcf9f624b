/* The worker or the code that the others wait for, where no steps say who arrives last. */
#include "findings/detector.h"
#include "holdups/holdup.h"
#include "stragglers/explanation.h"

static enum cause cause_of(const struct holdup *late)
{
	if (late->asleep)
		return CAUSE_BLOCKED;
	return late->own_code || late->rotates || !late->one_cpu ? CAUSE_MORE_WORK
								 : CAUSE_MORE_WORK_OR_SLOW_CORE;
}

void detect_late_work(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct holdup *late = holdup_of(detections->analysis, FINDING_STRAGGLER);
	int64_t late_ns[PART_COUNT] = { 0 };

	if (!late)
		return;
	struct straggler straggler = {
		.kind = KIND_THREAD,
		.cause = cause_of(late),
		.pattern = late->rotates ? PATTERN_ROTATING : PATTERN_STEADY,
		.place = late->place,
		.threads = late->threads,
		.samples = late->samples,
		.saving = late->saving,
		.shared_saving = late->shared_saving,
		.functions = late->functions,
		.stack = diagnosis_array(diagnosis, sizeof(char *)),
		.code_unconfirmed = late->unconfirmed,
	};

	late_ns[late->asleep ? PART_BLOCKED : PART_RUNNING] =
		(int64_t)(late->saving * (double)diagnosis->efficiency.steady_ns);
	set_lateness(&straggler, late_ns, 0);
	finding_add_straggler(detections, &straggler, late->evidence)->waiters = late->waiters;
}
