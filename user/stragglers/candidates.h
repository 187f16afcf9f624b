/* Decides who is late beyond chance, and in which parts of their time. */
#pragma once

#include "summary/analysis.h"

enum sign {
	SIGN_STEADY,	 /* it is late throughout the run */
	SIGN_RARE,	 /* the slow steps are mostly its doing */
	SIGN_DISTURBED,	 /* the kernel saw something take much of its time, steadily or not */
	SIGN_EVERYWHERE, /* likewise, but from most of its peers too: it is only the worst off */
};

struct candidate {
	enum sign sign;
	enum kind kind;
	uint32_t who;
	enum part part;		/* a worker is a candidate once for each part that makes it late */
	struct site_sums sums;	/* over the sites at which it is late */
	int64_t job_ns;		/* the time of all steps of that source in which it took part */
	int64_t common_gain_ns; /* with SIGN_EVERYWHERE: what ridding all of it would save */
	bool *sites;		/* for each site: whether it is one of those */
	uint32_t worst_site;
};

/* Of struct candidate. One straggler may be in it both as a thread and as a core. */
GArray *find_candidates(const struct analysis *analysis);
