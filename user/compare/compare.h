/* Chooses what makes two runs comparable, cuts each into stretches, and compares their steps. */
#pragma once

#include "compare/comparison.h"

struct comparison *comparison_create(const struct compared_run runs[SIDES],
				     const struct selection *selection, double floor);
