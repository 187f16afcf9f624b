/* All that the code for one kind of record may use. */
#pragma once

#include "probes/probes.h"
#include "recorder/threads.h"

struct stages {
	const struct run *run;
	const struct runtimes *runtimes; /* or NULL */
	struct probes *probes;		 /* or NULL */
	bool probe_idle_processes;	 /* else only those that have been sampled are searched */
	struct sink sink;		 /* the writer, and the unwinder */
	struct steps *steps;
	struct threads *threads;
};
