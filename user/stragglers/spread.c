#include "stragglers/spread.h"

/* Then code that makes a worker 2% late has 40 of them. */
#define ENOUGH_SAMPLES_PER_WORKER 2000

/* Fewer are read in a tenth of a second. */
#define ENOUGH_SAMPLES 250000

/* Else a few long steps would decide it. */
#define ENOUGH_STEPS_PER_SITE 500

/* Of the time; a site with less gives no finding. */
#define MIN_SITE_SHARE 0.01

struct spread spread_of(const struct analysis *analysis)
{
	const struct timeline *timeline = analysis->timeline;
	double samples = 0, rarest = timeline->steps->len, total_ns = 0;
	double enough = MAX(ENOUGH_SAMPLES,
			    ENOUGH_SAMPLES_PER_WORKER * (double)analysis->diagnosis->steps.workers);

	for (guint i = 0; i < timeline->steps->len; i++) {
		samples += (double)analysis->step_samples[i];
		total_ns += (double)timeline_step(timeline, i)->duration_ns;
	}
	array_each(struct site, site, timeline->sites)
		if ((double)site->total_ns >= MIN_SITE_SHARE * total_ns)
			rarest = MIN(rarest, (double)site->steps);
	if (samples <= enough || selection_has_filters(analysis->selection))
		return (struct spread){ .share = 1 };
	return (struct spread){ MIN(MAX(enough / samples, ratio(ENOUGH_STEPS_PER_SITE, rarest)),
				    1) };
}

void spread_scan(struct analysis *analysis, struct spread spread, visit_sample *visit,
		 void *context)
{
	const struct timeline *timeline = analysis->timeline;
	struct coverage *coverage = &analysis->diagnosis->coverage;

	if (spread.share >= 1) {
		analysis_scan_samples(analysis, visit, context);
		return;
	}
	g_autofree bool *chosen = g_new(bool, timeline->steps->len);

	for (guint i = 0; i < timeline->steps->len; i++)
		chosen[i] = spread_holds(spread, i) ||
			    step_is_slow(timeline, timeline_step(timeline, i));
	double share = steps_scan(analysis->job, analysis->selection, chosen, analysis->stop_ns,
				  visit, context);

	coverage->samples = MIN(coverage->samples, share);
}
