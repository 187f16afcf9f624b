/* Decides who is late beyond chance. */
#pragma once

#include "summary/analysis.h"

enum sign {
	SIGN_STEADY,	/* it is late throughout the run */
	SIGN_RARE,	/* the slow steps are mostly its doing */
	SIGN_DISTURBED, /* the kernel saw something take much of its time, steadily or not */
};

struct candidate {
	enum sign sign;
	enum kind kind;
	uint32_t who;
	enum part part;	       /* with SIGN_DISTURBED: which */
	struct site_sums sums; /* over the sites at which it is late */
	int64_t job_ns;	       /* the time of all steps of that source in which it took part */
	bool *sites;	       /* for each site: whether it is one of those */
	uint32_t worst_site;
};

/* Of struct candidate. One straggler may be in it both as a thread and as a core. */
GArray *find_candidates(const struct analysis *analysis);
