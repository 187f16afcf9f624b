/*
 * Hosts share no clock. Named steps are matched by their numbers. Collectives have none, and each
 * host began to see them at another moment, so we slide one host's sequence along the other's:
 * a collective releases all ranks at once, and the right shift is where the steps' lengths agree.
 */
#include "model/join.h"

#include <stdlib.h>

#define UNMATCHED (-1)
#define STRETCH_STEPS 24
#define STRETCHES_TRIED 16

/* Of a step's length, on average: by more, two hosts were not in the same steps. */
#define MAX_DISAGREEMENT 0.3

/* Ranks may call a collective from different code, so another site only counts against it. */
#define OTHER_SITE_DISAGREEMENT 0.1

/* Clocks are seconds apart, or minutes. This is only to catch the recording of another day. */
#define MAX_APART_NS (600 * NS_PER_S)

struct pair {
	const struct timeline *ours, *theirs;
	int64_t *partners; /* for each of our steps, the index of theirs */
};

static void keep_shared_steps(struct timeline *timeline)
{
	guint kept = 0;

	timeline->source = timeline->named ? timeline->source : SOURCE_MPI;
	array_each(struct step, step, timeline->steps)
		if (step_is_main(timeline, step))
			g_array_index(timeline->steps, struct step, kept++) = *step;
	g_array_set_size(timeline->steps, kept);
}

static int64_t end_of(const struct timeline *timeline, size_t index)
{
	return timeline_step(timeline, index)->start_ns +
	       timeline_step(timeline, index)->duration_ns;
}

/* From 0 for steps of one length, to 1 for steps that have nothing to do with each other. */
static double disagreement(const struct pair *pair, size_t ours, size_t theirs)
{
	const struct step *a = timeline_step(pair->ours, ours),
			  *b = timeline_step(pair->theirs, theirs);

	bool same_site = timeline_site(pair->ours, a->site)->row.name ==
			 timeline_site(pair->theirs, b->site)->row.name;

	return ratio((double)llabs(a->duration_ns - b->duration_ns),
		     (double)(a->duration_ns + b->duration_ns)) +
	       (same_site ? 0 : OTHER_SITE_DISAGREEMENT);
}

static void match_by_number(const struct pair *pair)
{
	size_t theirs = 0;

	for (size_t ours = 0; ours < pair->ours->steps->len; ours++) {
		int64_t number = timeline_step(pair->ours, ours)->number;

		while (theirs < pair->theirs->steps->len &&
		       timeline_step(pair->theirs, theirs)->number < number)
			theirs++;
		if (theirs < pair->theirs->steps->len &&
		    timeline_step(pair->theirs, theirs)->number == number)
			pair->partners[ours] = (int64_t)theirs++;
	}
}

/* How far their clock is ahead of ours, from the stretch of steps that fits best. */
static int64_t find_offset_ns(const struct pair *pair)
{
	size_t ours_count = pair->ours->steps->len, theirs_count = pair->theirs->steps->len;
	size_t length = CLAMP(MIN(ours_count, theirs_count) / 2, 1, STRETCH_STEPS);
	double best = G_MAXDOUBLE;
	int64_t offset_ns = 0;

	for (size_t stretch = 0; stretch < STRETCHES_TRIED; stretch++) {
		size_t ours = (ours_count - length) * stretch / (STRETCHES_TRIED - 1);

		for (size_t theirs = 0; theirs + length <= theirs_count; theirs++) {
			/* Where all fit alike, the hosts most likely began to watch together. */
			double cost = 1e-9 * (double)llabs((long long)ours - (long long)theirs);

			for (size_t i = 0; i < length && cost < best; i++)
				cost += disagreement(pair, ours + i, theirs + i);
			if (cost >= best)
				continue;
			best = cost;
			offset_ns = end_of(pair->theirs, theirs + length / 2) -
				    end_of(pair->ours, ours + length / 2);
		}
	}
	return offset_ns;
}

static bool follows_on(const struct timeline *timeline, size_t index)
{
	return index && index < timeline->steps->len &&
	       timeline_step(timeline, index)->start_ns == end_of(timeline, index - 1);
}

/* Unbroken runs of steps go on in order. After a gap, the offset says where the next run fits. */
static void match_by_order(const struct pair *pair)
{
	int64_t offset_ns = find_offset_ns(pair);
	size_t count = pair->theirs->steps->len, theirs = 0;
	bool in_step = false;

	for (size_t ours = 0; ours < pair->ours->steps->len && theirs < count; ours++) {
		int64_t end_ns = end_of(pair->ours, ours) + offset_ns;
		int64_t duration_ns = timeline_step(pair->ours, ours)->duration_ns;
		int64_t slack_ns =
			MIN(duration_ns, follows_on(pair->ours, ours + 1)
						 ? timeline_step(pair->ours, ours + 1)->duration_ns
						 : duration_ns) /
			4;

		in_step &= follows_on(pair->ours, ours) && follows_on(pair->theirs, theirs);
		while (!in_step && theirs < count &&
		       end_of(pair->theirs, theirs) < end_ns - slack_ns)
			theirs++;
		in_step |= theirs < count && end_of(pair->theirs, theirs) <= end_ns + slack_ns;
		if (!in_step)
			continue;
		offset_ns += (end_of(pair->theirs, theirs) - end_ns) / 16; /* clocks drift */
		pair->partners[ours] = (int64_t)theirs++;
	}
}

/* With no probes there are only windows, and the hosts' clocks must do. */
static const char *match_by_clock(const struct pair *pair, const struct run *ours,
				  const struct run *theirs)
{
	int64_t offset_ns = (ours->started_unix_ns - ours->start_ns) -
			    (theirs->started_unix_ns - theirs->start_ns);
	const char *why = "they did not run at the same time";
	size_t other = 0;

	for (size_t own = 0; own < pair->ours->steps->len; own++) {
		int64_t middle_ns =
			timeline_step(pair->ours, own)->start_ns + ours->window_ns / 2 + offset_ns;

		while (other < pair->theirs->steps->len && end_of(pair->theirs, other) <= middle_ns)
			other++;
		if (other < pair->theirs->steps->len &&
		    timeline_step(pair->theirs, other)->start_ns <= middle_ns) {
			pair->partners[own] = (int64_t)other++;
			why = NULL;
		}
	}
	return why;
}

static const char *why_runs_differ(const struct job *job, uint32_t host)
{
	const struct run *first = job_run(job, 0), *run = job_run(job, host);
	int64_t apart_ns = llabs(run->started_unix_ns - first->started_unix_ns);

	for (uint32_t other = 0; other < host; other++)
		if (g_str_equal(job_run(job, other)->id, run->id))
			return "one recording is given twice";
	if (*first->job && *run->job && !g_str_equal(first->job, run->job))
		return "their launchers gave them different job ids";
	if (first->frequency_hz != run->frequency_hz || first->wall != run->wall)
		return "they were sampled with different -F or --wall";
	if (run_is_unprivileged(first) != run_is_unprivileged(run))
		return "they were recorded from different sources";
	if (*first->event || *run->event)
		return "a recording made with -e has no steps to match";
	if (apart_ns >
	    MAX_APART_NS + MAX(first->end_ns - first->start_ns, run->end_ns - run->start_ns))
		return "they were made at different times";
	return NULL;
}

static const char *match(const struct pair *pair)
{
	double ours_ns = 0, theirs_ns = 0, apart_ns = 0;

	if (!pair->ours->steps->len || !pair->theirs->steps->len)
		return "only markers and MPI steps can be matched across hosts, and one has "
		       "neither";
	if (!timelines_are_alike(pair->ours, pair->theirs))
		return "their steps are of different kinds";
	(pair->ours->source == SOURCE_MARKERS ? match_by_number : match_by_order)(pair);
	for (size_t i = 0; i < pair->ours->steps->len; i++) {
		if (pair->partners[i] == UNMATCHED)
			continue;
		int64_t ours = timeline_step(pair->ours, i)->duration_ns;
		int64_t theirs = timeline_step(pair->theirs, pair->partners[i])->duration_ns;

		ours_ns += (double)ours;
		theirs_ns += (double)theirs;
		apart_ns += (double)llabs(ours - theirs);
	}
	if (ours_ns == 0)
		return "they have no step in common";
	return apart_ns > MAX_DISAGREEMENT * (ours_ns + theirs_ns) ||
			       MIN(ours_ns, theirs_ns) <
				       (1 - MAX_DISAGREEMENT / 2) * MAX(ours_ns, theirs_ns)
		       ? "their steps do not take the same time"
		       : NULL;
}

/* `partners` has a row for each host, which gives its index of each of the first host's steps. */
static void keep_matched(struct timeline *timeline, uint32_t hosts, const int64_t *partners)
{
	size_t count = timeline->steps->len, kept = 0;

	for (size_t i = 0; i < count; i++) {
		bool all = true;

		for (uint32_t host = 0; host < hosts; host++)
			all &= partners[host * count + i] != UNMATCHED;
		for (uint32_t host = 0; all && host < hosts; host++) {
			struct step *steps = (void *)timeline_of_host(timeline, host)->steps->data;

			steps[kept] = steps[partners[host * count + i]];
		}
		kept += all;
	}
	for (uint32_t host = 0; host < hosts; host++)
		g_array_set_size(timeline_of_host(timeline, host)->steps, kept);
}

void join_hosts(struct job *job, struct timeline *timeline)
{
	bool by_clock = run_is_unprivileged(job_run(job, 0));

	for (uint32_t host = 0; host < job->hosts && !by_clock; host++)
		keep_shared_steps(timeline_of_host(timeline, host));
	size_t count = timeline->steps->len;
	g_autofree int64_t *partners = g_new0(int64_t, job->hosts * count + 1);

	for (size_t i = 0; i < job->hosts * count; i++)
		partners[i] = i < count ? (int64_t)i : UNMATCHED;
	for (uint32_t host = 1; host < job->hosts; host++) {
		struct pair pair = { timeline, timeline_of_host(timeline, host),
				     partners + host * count };
		const char *why = why_runs_differ(job, host);

		why = why
			      ?: by_clock
				 ? match_by_clock(&pair, job_run(job, 0), job_run(job, host))
				 : match(&pair);
		if (why && !job->readers[host]->error)
			fail(&job->readers[host]->error,
			     "%s and %s do not belong together: %s; report on each alone, or "
			     "compare two runs with diff",
			     job->readers[0]->path, job->readers[host]->path, why);
	}
	keep_matched(timeline, job->hosts, partners);
	if (!timeline->steps->len && job_check(job, NULL))
		fail(&job->readers[0]->error,
		     "no step was seen on every host; join fewer, or record for longer");
}
