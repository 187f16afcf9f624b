#include "findings/leftover.h"

#include <string.h>

/*
 * A saving can be well below the loss that it comes from, since the next limit caps it, such as the
 * second slowest stage. But a finding of 6% does not explain a loss of 60%.
 */
#define MAX_LOSS_PER_SAVING 3

/* Whatever delays one worker keeps the others waiting. */
#define KNOCK_ON (1U << LOSS_WAITING | 1U << LOSS_SERIAL)

static const unsigned losses_of_kind[FINDING_KIND_COUNT] = {
	[FINDING_STAGE] = 1U << LOSS_INPUT,
	[FINDING_LOCK] = 1U << LOSS_LOCK | 1U << LOSS_GIL,
	[FINDING_INPUT] = 1U << LOSS_INPUT | 1U << LOSS_BLOCKED,
	[FINDING_BLOCKED] = 1U << LOSS_BLOCKED | 1U << LOSS_LOCK,
	[FINDING_BUBBLE] = 1U << LOSS_INPUT | 1U << LOSS_BLOCKED,
	[FINDING_COMMUNICATION] = 1U << LOSS_COMMUNICATION,
	[FINDING_OVERSUBSCRIBED] = 1U << LOSS_PREEMPTED | 1U << LOSS_THROTTLED,
};

static const unsigned losses_of_cause[CAUSE_NONE + 1] = {
	[CAUSE_PREEMPTED] = 1U << LOSS_PREEMPTED,
	[CAUSE_THROTTLED] = 1U << LOSS_THROTTLED,
	[CAUSE_BLOCKED] = 1U << LOSS_BLOCKED | 1U << LOSS_INPUT | 1U << LOSS_LOCK,
	[CAUSE_INTERRUPTS] = 1U << LOSS_INTERRUPTS,
	[CAUSE_STEAL] = 1U << LOSS_STEAL,
	[CAUSE_GC] = 1U << LOSS_GC,
};

/* Takes up to `most` from that set of losses, and returns what it could not. */
static double take(double *left, unsigned set, double most)
{
	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		double taken = set & 1U << loss ? MIN(left[loss], most) : 0;

		left[loss] -= taken;
		most -= taken;
	}
	return most;
}

void find_leftover(const struct detections *detections, double *left)
{
	const struct efficiency *efficiency = &detections->diagnosis->efficiency;

	memcpy(left, efficiency->lost, sizeof(efficiency->lost));
	for (guint i = 0; i < detections->all->len; i++) {
		const struct finding *finding =
			&((const struct detection *)detections->all->pdata[i])->finding;
		unsigned own = losses_of_kind[finding->kind] | losses_of_cause[finding->cause];

		/* A job whose only findings are too small to lead gets none of them. */
		if (finding->saving >= MIN_LEADING_SAVING)
			take(left, KNOCK_ON,
			     take(left, own, MAX_LOSS_PER_SAVING * finding->saving));
	}
}
