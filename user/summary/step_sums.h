/*
 * What the steps say about each worker and core, summed. Every sum is of integers, so what is
 * gathered over parts of a run adds up to the same whole however the run was divided.
 *
 * A worker is judged by its work: its time in a step less its waiting. It is late by as much as
 * that exceeds the median of the others'. Why it is late is asked of each part of that time by
 * itself; see excess.h.
 */
#pragma once

#include "diagnosis/diagnosis.h"
#include "summary/excess.h"

#define BLOCKS 20

/* All that one was late by, whatever the cause. */
struct lateness {
	int64_t steps;
	int64_t late_ns;
	int64_t part_ns[PART_COUNT]; /* they add up to late_ns */
};

/* What one part of its time did. */
struct effect {
	int64_t excess_ns;
	int64_t gain_ns;	/* what the steps would be shorter by, were that mended */
	int64_t shared_gain_ns; /* likewise, were extra running only shared out among all */
};

struct part_sums {
	struct effect all;
	struct effect slow;	 /* in the slow steps in which this part made it come last */
	struct lateness in_slow; /* in those same steps */
	int64_t usual_ns;	 /* what it would have had, to go by its peers */
	int64_t common_gain_ns;	 /* in the steps in which it came last, had nobody had any */
	int64_t block_excess_ns[BLOCKS];
};

/* A thread, core or host, at one site. */
struct site_sums {
	int64_t key; /* see site_sums_key() */
	struct lateness all;
	int64_t last_ns; /* the length of the steps in which it came last */
	int64_t wait_ns;
	int64_t span_ns;     /* of its steps */
	int64_t own_span_ns; /* likewise, had no time been taken from any worker */
	int64_t peers;	     /* summed over its steps */
	int64_t part_ns[PART_COUNT];
	struct counted_work counted;
	int64_t block_own_span_ns[BLOCKS];
	struct part_sums by_part[PART_COUNT];
};

/* A thread while on one core. */
struct pairing {
	int64_t key; /* of the thread's index and the core */
	int64_t steps;
	int64_t excess_ns[PART_COUNT];
	int64_t behind_ns; /* only the excess of running that is above zero */
	int64_t part_ns[PART_COUNT];
};

/* The time that one task took from one thread or core. */
struct delay {
	int64_t key; /* see delay_key() */
	int64_t taken_ns;
};

/* What became of one step. */
struct outcome {
	bool seen; /* it was selected, and looked at in time */
	uint32_t workers;
	uint32_t last_thread; /* index of the one who came last */
	uint32_t last_core;
	uint8_t last_part; /* enum part: that which made most of its lateness */
	bool solo;	   /* one worker had several times the work of any other */
	bool others_idle;  /* and those did nothing at all */
	int64_t late_ns;
	int64_t wait_ns; /* this and the next: of all workers together */
	int64_t part_ns[PART_COUNT];
};

struct step_sums {
	GHashTable *by_site;
	GHashTable *pairings;
	GHashTable *delays;
	struct recent_sums *recent; /* once a step has been added; then no sum may be removed */
};

/* Solo steps are summed apart, until it is known whether they are the site's nature. */
static inline int64_t site_sums_key(uint32_t site, bool solo, enum kind kind, uint32_t who)
{
	return key_pair(site << 3 | (uint32_t)solo << 2 | kind, who);
}

static inline uint32_t site_sums_site(const struct site_sums *at_site)
{
	return (uint64_t)at_site->key >> 35;
}

static inline bool site_sums_is_solo(const struct site_sums *at_site)
{
	return at_site->key >> 34 & 1;
}

static inline enum kind site_sums_kind(const struct site_sums *at_site)
{
	return at_site->key >> 32 & 3;
}

/* A thread's index, a core or a host. */
static inline uint32_t site_sums_who(const struct site_sums *at_site)
{
	return (uint32_t)at_site->key;
}

static inline int64_t delay_key(uint32_t task, bool interrupt, enum kind kind, uint32_t delayed)
{
	return key_pair(task << 3 | (uint32_t)interrupt << 2 | kind, delayed);
}

static inline uint32_t who_of(const struct share *share, enum kind kind)
{
	return kind == KIND_THREAD ? share->thread->index
	       : kind == KIND_CPU  ? share->core
				   : share->thread->host;
}

void step_sums_init(struct step_sums *step_sums);
void step_sums_clear(struct step_sums *step_sums);
void step_sums_merge(struct step_sums *into, const struct step_sums *from);
void site_sums_add(struct site_sums *into, const struct site_sums *from);

/* Adds one step, which is in the given block of the run. Reorders the shares. */
void step_sums_add_step(struct step_sums *step_sums, const struct timeline *timeline, size_t index,
			int block, struct share *shares, size_t count, struct outcome *outcome);

/* Time waking from a sleep counts as a part of that sleep. */
enum part largest_part(const int64_t *part_ns);
