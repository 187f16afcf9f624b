/* The stage that sets the pace of a chain of producers and consumers. */
#include "findings/detector.h"
#include "findings/wording.h"
#include "holdups/holdup.h"

static const char *who_runs(struct diagnosis *diagnosis, const struct holdup *stage)
{
	const struct place *place = &stage->place;

	if (stage->threads > 1)
		return diagnosis_format(
			diagnosis, "each of its %" PRId64 " threads, such as %" PRId64 " (%s),",
			stage->threads, place->tid, place->name);
	return thread_in_words(diagnosis, place);
}

void detect_slowest_stage(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct holdup *stage = holdup_of(detections->analysis, FINDING_STAGE);
	const struct input *starved = diagnosis_starved(diagnosis);

	/* A producer that sleeps, as for a disk, is no more than its reader's input. */
	if (!stage || (stage->asleep && starved && starved->feeder_tid == stage->place.tid &&
		       diagnosis->efficiency.workers <= 2))
		return;
	struct finding *finding = finding_add(detections, FINDING_STAGE, stage->evidence);
	const char *code = in_functions(diagnosis, stage->functions);
	const char *fact = diagnosis_format(
		diagnosis,
		"The slowest stage holds the chain back: %s %s %s of the time%s, and the next "
		"slowest %s.",
		who_runs(diagnosis, stage), stage->asleep ? "is busy or blocked" : "works",
		PERCENT(stage->busy), code, PERCENT(stage->next_busy));

	finding->place = stage->place;
	finding->functions = stage->functions;
	finding->waiters = stage->waiters;
	finding->saving = stage->saving;
	finding->shared_saving = MIN(stage->shared_saving, stage->saving);
	finding->subject = diagnosis_format(diagnosis, "stage %s", stage->place.name);
	finding->text = diagnosis_format(diagnosis, "%s Making it as fast would save %s.", fact,
					 PERCENT(stage->saving));
	finding_advise(
		detections, finding, "slowest-stage", fact,
		diagnosis_format(
			diagnosis,
			"Speed up its work%s, run more of that stage side by side, or move "
			"some of it to another. Faster code in the other stages gains nothing.",
			code));
}
