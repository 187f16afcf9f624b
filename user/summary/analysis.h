/* What the stages of one diagnosis share. Each stage fills in its part of the result. */
#pragma once

#include "model/scan.h"
#include "summary/step_sums.h"

struct analysis {
	struct job *job;
	const struct selection *selection;
	const struct timeline *timeline;
	struct diagnosis *diagnosis;
	bool live, only_stacks_recorded; /* see struct diagnose_options */
	int64_t stop_ns;		 /* when the present stage has to settle for what it has */
	struct step_sums step_sums;
	GArray *holdups;	  /* of struct holdup; see holdups/holdup.h */
	struct outcome *outcomes; /* for each step; one with no workers was not looked at */
	int64_t *step_samples;	  /* likewise */
	bool *serial_sites;	  /* for each site: its solo steps are a serial section */
	struct account *account;  /* see account/account.h; NULL until it is drawn up */
};

static inline bool analysis_covers(const struct analysis *analysis, const struct step *step)
{
	return ranges_hold(analysis->selection->steps, step->number) ||
	       timeline_site(analysis->timeline, step->site)->row.named !=
		       analysis->timeline->named;
}

static inline bool step_is_serial(const struct analysis *analysis, size_t index)
{
	return analysis->outcomes[index].solo &&
	       analysis->serial_sites[timeline_step(analysis->timeline, index)->site];
}

struct place analysis_place(const struct analysis *analysis, uint32_t thread_index, uint32_t core);

/* Notes it in the diagnosis if time runs out first. */
void analysis_scan_samples(struct analysis *analysis, visit_sample *visit, void *context);

/* The stages, in order. */
void sum_steps(struct analysis *analysis, int threads);
void count_totals(struct analysis *analysis);
void summarise_steps(struct analysis *analysis);
void find_inputs(struct analysis *analysis);
void summarise_gauges(struct analysis *analysis);
void summarise_pipeline(struct analysis *analysis);
void summarise_path(struct analysis *analysis);
