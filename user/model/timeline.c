#include "model/timeline.h"

#include <stdlib.h>
#include <string.h>

#include "base/quantile.h"
#include "base/ranked.h"
#include "model/join.h"

/* A slow step takes half as long again as its site's median, and lies well outside the spread. */
#define SLOW_FACTOR 1.5
#define SLOW_DEVIATIONS 6

/* Nineteen days of windows of the default length. */
#define MAX_WINDOWS (INT64_C(1) << 24)

/*
 * Windows take memory whether or not the file has rows for them, so more than these must be borne
 * out: a window is a millisecond at least, and a recorder counts its own CPU time at each commit.
 */
#define MAX_UNCHECKED_WINDOWS 65536

/* As many as the teams that a recorder keeps apart. */
#define MAX_NAMESAKES 256

static void timeline_destroy(struct timeline *timeline)
{
	g_array_unref(timeline->sites);
	g_array_unref(timeline->steps);
	g_hash_table_unref(timeline->by_number);
	g_ptr_array_unref(timeline->others);
	g_free(timeline);
}

static bool is_length_borne_out(struct reader *reader)
{
	rows_each(count, row, reader)
		if (row->time_ns == reader->run.end_ns)
			return reader->run.window_ns >= NS_PER_MS;
	return false;
}

static void add_windows(struct timeline *timeline, struct reader *reader)
{
	const struct run *run = &reader->run;
	struct site site = { .row = { SOURCE_WINDOW, .name = "" } };
	int64_t count = (run->end_ns - run->start_ns) / run->window_ns;

	g_array_append_val(timeline->sites, site);
	if (count > MAX_WINDOWS) {
		reader_reject(reader, "it has too many windows of time");
		return;
	}
	if (count > MAX_UNCHECKED_WINDOWS && !is_length_borne_out(reader)) {
		reader_reject(reader, "it claims to be far longer than what it holds");
		return;
	}
	for (int64_t number = window_at(run, run->start_ns); number <= window_at(run, run->end_ns);
	     number++) {
		int64_t start_ns = run->origin_ns + number * run->window_ns;
		struct step step = { number, number, .start_ns = MAX(start_ns, run->start_ns) };

		step.duration_ns = MIN(start_ns + run->window_ns, run->end_ns) - step.start_ns;
		g_array_append_val(timeline->steps, step);
	}
}

static void read_steps(struct timeline *timeline, struct job *job, uint32_t host)
{
	g_autoptr(GHashTable) site_indexes = g_hash_table_new(NULL, NULL);

	rows_each(site, row, job->readers[host], .texts = job->texts) {
		const struct job_thread *leader = job_thread(job, host, row->team);
		struct site site = { .row = *row, .pid = leader ? leader->row.pid : 0 };

		site.row.source = MAX(row->source, SOURCE_OPENMP);
		g_array_append_val(timeline->sites, site);
		g_hash_table_insert(site_indexes, GUINT_TO_POINTER(row->id),
				    GUINT_TO_POINTER(timeline->sites->len));
		timeline->named |= site.row.named;
	}
	rows_each(step, row, job->readers[host]) {
		uint32_t site = GPOINTER_TO_UINT(
			g_hash_table_lookup(site_indexes, GUINT_TO_POINTER(row->site)));
		struct step step = { .id = row->id,
				     .number = row->number,
				     .start_ns = row->start_ns,
				     .duration_ns =
					     CLAMP(row->end_ns - row->start_ns, 0, MAX_SPAN_NS),
				     .serial_ns = row->serial_ns,
				     .site = site - 1 };

		if (site)
			g_array_append_val(timeline->steps, step);
		else
			reader_reject(job->readers[host],
				      "a step refers to a site that is missing");
	}
}

static void measure_site(struct site *site, GArray *durations_ns)
{
	site->steps = durations_ns->len;
	site->median_ns = quantile_of(durations_ns, 0.5);
	array_each(int64_t, duration_ns, durations_ns) {
		site->total_ns += *duration_ns;
		*duration_ns = llabs(*duration_ns - site->median_ns);
	}
	site->slow_ns = MAX((int64_t)(SLOW_FACTOR * (double)site->median_ns),
			    site->median_ns + SLOW_DEVIATIONS * quantile_of(durations_ns, 0.5));
}

/* Each rank's threads are a team, so their steps outlast the ranks' own by far. */
static void prefer_steps_of_ranks(struct timeline *timeline, const int64_t *source_ns)
{
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);

	array_each(struct site, site, timeline->sites)
		if (site_is_main(timeline, site) && site_is_within_process(site))
			g_hash_table_add(processes, GUINT_TO_POINTER(site->pid));
	if (g_hash_table_size(processes) &&
	    source_ns[SOURCE_MPI] >= source_ns[timeline->source] / g_hash_table_size(processes) / 2)
		timeline->source = SOURCE_MPI;
}

static void measure_sites(const struct job *job, struct timeline *timeline)
{
	g_autoptr(GPtrArray) durations =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	int64_t source_ns[SOURCE_COUNT] = { 0 };

	for (guint i = 0; i < timeline->sites->len; i++)
		g_ptr_array_add(durations, array_of(int64_t));
	array_each(struct step, step, timeline->steps)
		g_array_append_val(durations->pdata[step->site], step->duration_ns);
	for (guint i = 0; i < timeline->sites->len; i++) {
		struct site *site = &g_array_index(timeline->sites, struct site, i);

		site->total_ns = 0;
		measure_site(site, durations->pdata[i]);
		if (site->row.named != timeline->named)
			continue;
		source_ns[site->row.source] += site->total_ns;
		if (source_ns[site->row.source] >= source_ns[timeline->source])
			timeline->source = site->row.source;
	}
	if (job->has_ranks && source_ns[SOURCE_MPI])
		prefer_steps_of_ranks(timeline, source_ns);
	timeline->iterates = false;
	array_each(struct site, site, timeline->sites)
		timeline->iterates |= site->row.iterates && site_is_main(timeline, site);
}

static struct timeline *read_timeline(struct job *job, uint32_t host)
{
	struct timeline *timeline = g_new0(struct timeline, 1);

	timeline->sites = array_of(struct site);
	timeline->steps = array_of(struct step);
	timeline->by_number = g_hash_table_new(NULL, NULL);
	timeline->others = g_ptr_array_new_with_free_func((GDestroyNotify)timeline_destroy);
	if (job->readers[host]->windowed)
		add_windows(timeline, job->readers[host]);
	else
		read_steps(timeline, job, host);
	measure_sites(job, timeline);
	return timeline;
}

static void index_numbers(struct timeline *timeline)
{
	for (guint i = 0; i < timeline->steps->len; i++) {
		struct step *step = &g_array_index(timeline->steps, struct step, i);
		void *number = GSIZE_TO_POINTER(step->number);

		if (timeline_site(timeline, step->site)->row.named != timeline->named)
			continue;
		step->namesake = GPOINTER_TO_UINT(g_hash_table_lookup(timeline->by_number, number));
		g_hash_table_insert(timeline->by_number, number, GUINT_TO_POINTER(i + 1));
	}
}

const struct timeline *job_timeline(struct job *job)
{
	if (job->timeline)
		return job->timeline;
	struct timeline *timeline = job->timeline = read_timeline(job, 0);

	job->destroy_timeline = timeline_destroy;
	for (uint32_t host = 1; host < job->hosts; host++)
		g_ptr_array_add(timeline->others, read_timeline(job, host));
	if (job->hosts > 1) {
		join_hosts(job, timeline);
		measure_sites(job, timeline);
	}
	for (uint32_t host = 0; host < job->hosts; host++)
		index_numbers(timeline_of_host(timeline, host));
	return timeline;
}

int64_t timeline_index(const struct timeline *timeline, uint32_t host, int64_t number)
{
	GHashTable *by_number = timeline_of_host(timeline, host)->by_number;

	return (int64_t)GPOINTER_TO_UINT(g_hash_table_lookup(by_number, GSIZE_TO_POINTER(number))) -
	       1;
}

int64_t timeline_index_of(const struct timeline *timeline, const struct job_thread *thread,
			  int64_t number, int64_t time_ns)
{
	const struct timeline *own = timeline_of_host(timeline, thread->host);
	int64_t best = timeline_index(timeline, thread->host, number), index = best;
	int most = 0;

	for (int tries = 0; index != NO_STEP && tries < MAX_NAMESAKES; tries++) {
		const struct step *step = timeline_step(own, index);
		int fit =
			2 * (timeline_site(own, step->site)->pid == thread->row.pid) +
			(time_ns >= step->start_ns && time_ns - step->start_ns < step->duration_ns);

		best = fit > most ? index : best;
		most = MAX(most, fit);
		index = (int64_t)step->namesake - 1;
	}
	return best;
}

/* One step's shares, from all hosts. */
struct gathered {
	struct share *shares;
	size_t count, room;
};

static void add_share(const struct job *job, uint32_t host, const struct share_row *row,
		      struct gathered *step)
{
	if (step->count == step->room) {
		step->room *= 2;
		step->shares = g_renew(struct share, step->shares, step->room);
	}
	struct share *share = &step->shares[step->count];

	share->thread = job_thread(job, host, row->thread);
	share->row = *row;
	share->core = core_of(host, row->cpu);
	share->work_ns = sum_of_parts(row->part_ns);
	step->count += share->thread != NULL;
}

/* One host's shares, of its steps or its windows. */
struct share_cursor {
	struct rows *rows;
	bool windowed;
	const struct share_row *row;
};

static void advance(struct share_cursor *at)
{
	at->row = at->windowed ? rows_next(window, at->rows) : rows_next(share, at->rows);
}

void timeline_scan(const struct job *job, struct reader **readers, size_t first, size_t end,
		   visit_step *visit, void *context)
{
	if (first >= end)
		return;
	/* With room for one, a step without shares still gives its visitor a pointer. */
	struct gathered step = { .shares = g_new(struct share, 1), .room = 1 };
	g_autofree struct share_cursor *cursors = g_new0(struct share_cursor, job->hosts);

	for (uint32_t host = 0; host < job->hosts; host++) {
		struct share_cursor *at = &cursors[host];
		int64_t id = timeline_step(timeline_of_host(job->timeline, host), first)->id;

		at->windowed = readers[host]->windowed;
		at->rows = rows_open(readers[host], at->windowed ? TABLE_window : TABLE_share,
				     &(struct rows_options){ .from = id });
		advance(at);
	}
	for (size_t index = first; index < end; index++) {
		step.count = 0;
		for (uint32_t host = 0; host < job->hosts; host++) {
			int64_t id =
				timeline_step(timeline_of_host(job->timeline, host), index)->id;
			struct share_cursor *at = &cursors[host];

			for (; at->row && at->row->step <= id; advance(at))
				if (at->row->step == id)
					add_share(job, host, at->row, &step);
		}
		visit(context, index, step.shares, step.count);
	}
	for (uint32_t host = 0; host < job->hosts; host++)
		rows_close(cursors[host].rows);
	g_free(step.shares);
}

void shares_sort_by_work(struct share *shares, size_t count)
{
	g_autofree struct share *unsorted = g_memdup2(shares, count * sizeof(*shares));
	g_autofree struct ranked *ranks = g_new(struct ranked, count);

	for (size_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){ .number = -shares[i].work_ns, .index = i };
	sort_ranked(ranks, count);
	for (size_t i = 0; i < count; i++)
		shares[i] = unsorted[ranks[i].index];
}

size_t shares_first_of_each(const struct share *shares, size_t count,
			    uint32_t (*place_of)(const struct share *share),
			    const struct share **firsts)
{
	g_autofree struct ranked *ranks = g_new(struct ranked, count);
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){ .number = place_of(&shares[i]), .index = i };
	sort_ranked(ranks, count);
	for (size_t i = 0; i < count; i++)
		firsts[ranks[i].index] = i && ranks[i].number == ranks[i - 1].number
						 ? NULL
						 : &shares[ranks[i].index];
	for (size_t i = 0; i < count; i++)
		if (firsts[i])
			firsts[kept++] = firsts[i];
	return kept;
}
