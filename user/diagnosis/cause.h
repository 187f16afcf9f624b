/* Why a worker is late. A new cause is a row in cause_rows.h. */
#pragma once

#include "recording/rows.h"

enum cause {
#define CAUSE_ROW(id, ...) CAUSE_##id,
#include "diagnosis/cause_rows.h"
#undef CAUSE_ROW
	CAUSE_COUNT,
	CAUSE_NONE = CAUSE_COUNT, /* of a finding whose kind says it all; it has no row */
};

struct cause_row {
	const char *name;
	const char *phrase; /* to follow a thread: "is blocked" */
	unsigned parts;	    /* a set of 1 << enum part: see cause_of_part() */
	bool of_core;	    /* it would delay any thread on that core */
	bool shareable;	    /* other workers could take over some of the excess */
	const char *rule;   /* the name of its suggestion, or NULL for none */
	const char *action; /* unless the detector knows better */
};

extern const struct cause_row causes[CAUSE_COUNT];

/* What an excess in that part of a step is put down to, until more is known. */
enum cause cause_of_part(enum part part);

static inline bool cause_is_of_core(enum cause cause)
{
	return causes[cause].of_core;
}

/* Whether they are the same, or one leaves open a choice that the other has made. */
bool causes_agree(enum cause a, enum cause b);
