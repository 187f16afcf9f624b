/* What a frame says of a sample's activity. stacks/activity.c reads a whole stack by these. */
#pragma once

#include "base/activity.h"
#include "base/frame.h"

/* A stack is read from its leaf up to the program's own code, and an outer frame has the last word.
 */
enum frame_role {
	ROLE_OWN,	/* the program's own code, as is all that no rule names */
	ROLE_OWN_LOCKS, /* likewise, in a language whose locks are semaphores */
	ROLE_PASSES,	/* it says nothing, and its caller may */
	ROLE_WAITS,	/* all time in it is of the rule's activity */
	ROLE_MAY_WAIT, /* likewise, but only while it spins or sleeps, or a lock calls the kernel */
	ROLE_SLEEPS,   /* likewise, but only asleep */
	ROLE_SLEEPS_HERE, /* likewise, but only as the leaf */
	ROLE_NAPS,	  /* it sleeps for a time, which is waiting if its caller polls */
	ROLE_SEMAPHORE,	  /* it waits for one */
	ROLE_SYSTEM_CALL, /* which a lock makes only when it is contended */
	ROLE_COPIES,	  /* it moves data */
	ROLE_IDLES,	  /* a pool's own code, which is taken to look for work, unless it… */
	ROLE_SERVES,	  /* …was called through one of these */

	/* These two hold whatever code they have called. */
	ROLE_ENCLOSES,	/* all time in it is of the rule's activity */
	ROLE_EXCHANGES, /* communication while it copies, and else waiting */
};

#define KIND(frame_kind) (1U << (frame_kind))

/* Patterns have `*` and `?`, and spaces between them. NULL matches all. */
struct frame_rule {
	enum frame_role role;
	enum activity activity;
	unsigned kinds;	   /* of frames; 0 for compiled code outside the kernel */
	const char *files; /* the last part of the module's path, or of a script's */
	const char *names; /* without `@plt` */
};

struct frame_rules;

struct frame_rules *frame_rules_create(void);
void frame_rules_destroy(struct frame_rules *rules);

/* `table` ends with a rule of zeros, and may be NULL. */
void frame_rules_add(struct frame_rules *rules, const struct frame_rule *table);

/* The first that matches, or else one of zeros. `rules` may be NULL. */
const struct frame_rule *frame_rules_find(const struct frame_rules *rules,
					  const struct frame *frame);
