/* Decides who is late beyond chance. */
#pragma once

#include "analysis/inquiry.h"

enum ground {
	GROUND_STEADY,	  /* it is late throughout the run */
	GROUND_RARE,	  /* the slow steps are mostly its doing */
	GROUND_DISTURBED, /* the kernel saw something take much of its time, steadily or not */
};

struct accusation {
	enum ground ground;
	enum kind kind;
	uint32_t who;
	enum part part;	     /* with GROUND_DISTURBED: which */
	struct suspect sums; /* over the sites at which it is late */
	int64_t job_ns;	     /* the time of all steps of that source in which it took part */
	bool *sites;	     /* for each site: whether it is one of those */
	uint32_t worst_site;
};

/* Of struct accusation. One straggler may be in it both as a thread and as a core. */
GArray *accuse(const struct inquiry *inquiry);
