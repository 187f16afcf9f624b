/* Has each sample unwound and classified, and writes it. */
#pragma once

#include "recorder/stages.h"

struct samples {
	const struct extent *limits;
	bool warned_of_limit;
	int64_t kept, whole; /* of those taken on a CPU */
	int64_t backlogs;
	int64_t cost_ns[2]; /* of late, for a sample of a backlog: on one thread, and on several */
};

/* With the help of more threads, if the batch has had to wait. */
void samples_take(struct samples *samples, struct stages *stages, const struct batch *batch);

/* With --wall, what a thread has waited since it was last sampled goes to that sample's stack. */
void samples_end_thread(struct stages *stages, const struct thread *thread,
			const struct times_record *times);
