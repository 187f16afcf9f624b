/* Small, valid recordings that between them have every kind of row and of finding. */
#pragma once

#include "fuzz.h"

enum specimen {
	SPECIMEN_BARRIERS, /* a steady straggler and a preempted core, at two sites */
	SPECIMEN_WALL,	   /* rare blocked steps, with samples off the CPU and waits for input */
	SPECIMEN_WINDOWS,  /* no steps, a contended core and a gauge */
	SPECIMEN_PIPELINE, /* markers, fragments and a gauge that is empty */
	SPECIMEN_HOST,	   /* with the next, the two hosts of an MPI job */
	SPECIMEN_OTHER_HOST,
	SPECIMEN_MARKED_HOST, /* likewise, with markers */
	SPECIMEN_OTHER_MARKED_HOST,
	SPECIMEN_COUNT,
};

/* Written on first use. */
const char *specimen_path(enum specimen specimen);
