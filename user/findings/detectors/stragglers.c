/* The workers that the steps show to be late, and without steps the cores that were crowded. */
#include "findings/detector.h"

void detect_stragglers(struct detections *detections)
{
	array_each(struct straggler, straggler, detections->diagnosis->stragglers)
		finding_add_straggler(detections, straggler,
				      straggler->site ? EVIDENCE_STEPS : EVIDENCE_SAMPLES);
}
