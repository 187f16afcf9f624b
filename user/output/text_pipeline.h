/* The text report's lines about a pipeline, below their heading. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"

void print_pipeline(FILE *out, const struct diagnosis *diagnosis, bool colour);
