/* How long steps take, where their time goes, and which sites lose the most. */
#include "base/quantile.h"
#include "summary/analysis.h"

#define MAX_BINS 1000
#define MAX_SITES_LISTED 100

static void add_to_bin(struct step_bin *bin, const struct analysis *analysis, size_t index)
{
	const struct step *step = timeline_step(analysis->timeline, index);
	const struct outcome *outcome = &analysis->outcomes[index];

	bin->first = bin->count++ ? bin->first : step->number;
	bin->last = step->number;
	bin->total_ns += step->duration_ns;
	bin->max_ns = MAX(bin->max_ns, step->duration_ns);
	bin->waiting_ns += outcome->wait_ns;
	bin->workers += outcome->workers;
	bin->times.samples += analysis->step_samples[index];
	bin->times.running_ns += on_cpu_of(outcome->part_ns);
	bin->times.runnable_ns += runnable_of(outcome->part_ns);
	bin->times.blocked_ns += outcome->part_ns[PART_BLOCKED];
}

static void measure_steps(struct analysis *analysis)
{
	struct step_summary *summary = &analysis->diagnosis->steps;
	g_autoptr(GArray) indexes = array_of(size_t);
	g_autoptr(GArray) durations_ns = array_of(int64_t);
	double steal_ns = 0, on_cpu_ns = 0;

	for (size_t i = 0; i < analysis->timeline->steps->len; i++) {
		const struct step *step = timeline_step(analysis->timeline, i);

		if (!step_is_main(analysis->timeline, step) || !analysis->outcomes[i].seen)
			continue;
		g_array_append_val(indexes, i);
		g_array_append_val(durations_ns, step->duration_ns);
		summary->total_ns += step->duration_ns;
		summary->workers = MAX(summary->workers, analysis->outcomes[i].workers);
		steal_ns += (double)analysis->outcomes[i].part_ns[PART_STEAL];
		on_cpu_ns += (double)on_cpu_of(analysis->outcomes[i].part_ns);
	}
	size_t per_bin = MAX((indexes->len + MAX_BINS - 1) / MAX_BINS, 1);

	g_array_set_size(summary->series, (indexes->len + per_bin - 1) / per_bin);
	for (size_t i = 0; i < indexes->len; i++)
		add_to_bin(&g_array_index(summary->series, struct step_bin, i / per_bin), analysis,
			   g_array_index(indexes, size_t, i));
	summary->count = indexes->len;
	summary->steal = ratio(steal_ns, on_cpu_ns);
	summary->median_ns = quantile_of(durations_ns, 0.5);
	summary->p10_ns = quantile_of(durations_ns, 0.1);
	summary->p90_ns = quantile_of(durations_ns, 0.9);
	summary->p99_ns = quantile_of(durations_ns, 0.99);
	summary->max_ns = quantile_of(durations_ns, 1);
}

static void add_to_site(struct site_summary *site, const struct analysis *analysis, size_t index)
{
	const struct step *step = timeline_step(analysis->timeline, index);
	const struct outcome *outcome = &analysis->outcomes[index];

	site->steps++;
	site->workers = MAX(site->workers, outcome->workers);
	site->total_ns += step->duration_ns;
	if (step_is_serial(analysis, index)) {
		site->serial_ns += step->duration_ns;
	} else {
		site->serial_ns += step->serial_ns;
		site->lost_ns += outcome->wait_ns / outcome->workers;
	}
}

static int by_time_lost(const void *first, const void *second)
{
	const struct site_summary *a = first, *b = second;

	return COMPARE(b->lost_ns + b->serial_ns, a->lost_ns + a->serial_ns);
}

static void rank_sites(struct analysis *analysis)
{
	const struct timeline *timeline = analysis->timeline;
	struct diagnosis *diagnosis = analysis->diagnosis;
	g_autofree struct site_summary *sites = g_new0(struct site_summary, timeline->sites->len);

	for (size_t i = 0; i < timeline->steps->len; i++)
		if (analysis->outcomes[i].workers)
			add_to_site(&sites[timeline_step(timeline, i)->site], analysis, i);
	for (size_t i = 0; i < timeline->sites->len; i++) {
		const struct site *site = timeline_site(timeline, i);
		const struct job_thread *leader = job_thread(analysis->job, 0, site->row.team);
		double total_ns = (double)diagnosis->steps.total_ns;

		diagnosis->steps.barriers_seen |= !site->row.named || site->row.iterates;
		if (!sites[i].steps)
			continue;
		sites[i].source = site->row.source;
		sites[i].name = diagnosis_text(diagnosis, site->row.name);
		sites[i].team = leader ? leader->row.tid : 0;
		sites[i].median_ns = site->median_ns;
		g_array_append_val(diagnosis->sites, sites[i]);
		if (site_is_main(timeline, site)) {
			diagnosis->steps.waiting += ratio((double)sites[i].lost_ns, total_ns);
			diagnosis->steps.serial += ratio((double)sites[i].serial_ns, total_ns);
		}
	}
	g_array_sort(diagnosis->sites, by_time_lost);
	g_array_set_size(diagnosis->sites, MIN(diagnosis->sites->len, MAX_SITES_LISTED));
}

void summarise_steps(struct analysis *analysis)
{
	analysis->diagnosis->steps.source = analysis->timeline->source;
	analysis->diagnosis->steps.iterations = analysis->timeline->iterates;
	measure_steps(analysis);
	if (analysis->timeline->source != SOURCE_WINDOW)
		rank_sites(analysis);
}
