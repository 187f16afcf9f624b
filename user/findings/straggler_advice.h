/* What to do about a straggler. */
#pragma once

#include "diagnosis/diagnosis.h"

/* All of a suggestion but its `text`. */
struct suggestion straggler_advice(struct diagnosis *diagnosis, const struct straggler *straggler);
