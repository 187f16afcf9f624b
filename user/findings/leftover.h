/* The lost time that the findings so far do not account for. */
#pragma once

#include "findings/detector.h"

/* Fills `left`, which has a share of the workers' time for each enum loss. */
void find_leftover(const struct detections *detections, double *left);
