/* From all that the detectors found to one entry for one reason, the largest saving first. */
#pragma once

#include "findings/detector.h"

/* Sets the diagnosis's `findings`, `stragglers` and `suggestions`. */
void rank_findings(struct detections *detections);
