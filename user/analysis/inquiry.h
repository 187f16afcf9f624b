/* What the stages of one diagnosis share. Each stage fills in its part of the result. */
#pragma once

#include "analysis/evidence.h"
#include "analysis/selection.h"

struct inquiry {
	struct job *job;
	const struct selection *selection;
	const struct timeline *timeline;
	struct diagnosis *diagnosis;
	int64_t stop_ns; /* when the present stage has to settle for what it has */
	struct evidence evidence;
	struct outcome *outcomes; /* for each step; one with no workers was not looked at */
	int64_t *step_samples;	  /* likewise */
	bool *serial_sites;	  /* for each site: its solo steps are a serial section */
};

static inline bool inquiry_covers(const struct inquiry *inquiry, const struct step *step)
{
	return ranges_hold(inquiry->selection->steps, step->number) ||
	       timeline_site(inquiry->timeline, step->site)->row.named != inquiry->timeline->named;
}

static inline bool step_is_serial(const struct inquiry *inquiry, size_t index)
{
	return inquiry->outcomes[index].solo &&
	       inquiry->serial_sites[timeline_step(inquiry->timeline, index)->site];
}

struct place inquiry_place(const struct inquiry *inquiry, uint32_t thread_index, uint32_t core);

/* Notes it in the diagnosis if time runs out first. */
void inquiry_scan_samples(struct inquiry *inquiry, visit_sample *visit, void *context);

/* The stages, in order. */
void gather_evidence(struct inquiry *inquiry, int threads);
void count_totals(struct inquiry *inquiry);
void summarise_steps(struct inquiry *inquiry);
void find_stragglers(struct inquiry *inquiry);
void find_contention(struct inquiry *inquiry);
void find_inputs(struct inquiry *inquiry);
void summarise_gauges(struct inquiry *inquiry);
void summarise_pipeline(struct inquiry *inquiry);
void find_blocking(struct inquiry *inquiry);
void write_verdict(const struct inquiry *inquiry);
void make_suggestions(struct diagnosis *diagnosis);
