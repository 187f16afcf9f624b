/* Has each sample unwound and classified, and writes it. */
#pragma once

#include "recorder/stages.h"

struct samples {
	const struct extent *limits;
	bool warned_of_limit;
	int64_t kept, whole; /* of those taken on a CPU */
};

void samples_take(struct samples *samples, struct stages *stages,
		  const struct sample_record *sample);
