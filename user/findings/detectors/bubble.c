/* The stages of a marked pipeline are idle for much of a step. */
#include "findings/detector.h"
#include "findings/wording.h"

void detect_bubble(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct pipeline_summary *pipeline = &diagnosis->pipeline;

	if (!pipeline->steps || pipeline->bubble < MUCH_WAITING)
		return;
	struct finding *finding = finding_add(detections, FINDING_BUBBLE, EVIDENCE_STEPS);
	const char *fact =
		diagnosis_format(diagnosis, "pipeline's stages are idle for %s of a step.",
				 PERCENT(pipeline->bubble));

	finding->place.host = pipeline->host;
	finding->subject = "the pipeline";
	finding->saving = pipeline->bubble;
	finding->threshold = MUCH_WAITING;
	finding->text = as_sentence(diagnosis, diagnosis_format(diagnosis, "the %s", fact));
	finding_advise(detections, finding, "pipeline-bubble",
		       diagnosis_format(diagnosis, "The %s", fact),
		       "Use more microbatches, or try another order on a recording with "
		       "`cprof-bpf schedule --policy 1f1b`.");
}
