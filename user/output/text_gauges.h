/* The gauges' lines in the text report. */
#pragma once

#include <stdio.h>

#include "diagnosis/diagnosis.h"

void print_gauges(FILE *out, const struct diagnosis *diagnosis, guint rows, bool colour);
