#include "model/episodes.h"

#include "base/quantile.h"
#include "base/search.h"

struct opening {
	int64_t start_ns;
	int64_t index;
};

struct host {
	const struct timeline *timeline;
	int64_t zero_ns;  /* the job's first moment, on this host's clock */
	GArray *openings; /* of the steps whose numbers the user sees, by time */
};

/* One thread in the steps of one source. Its wait ends when we know where it went on. */
struct worker {
	int64_t key;
	struct episode wait;
	bool shown;
};

struct scan {
	struct job *job;
	const struct selection *selection;
	visit_episode *visit;
	void *context;
	struct host *hosts;
	GHashTable *workers;
	GHashTable *on_cpus; /* with --cpu, the pairs of a step's index and a thread that pass */
};

static int64_t end_of(const struct step *step)
{
	return step->start_ns + step->duration_ns;
}

static bool is_inner(const struct timeline *timeline, const struct step *step)
{
	return timeline_site(timeline, step->site)->row.named != timeline->named;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct opening *)a)->start_ns,
		       ((const struct opening *)b)->start_ns);
}

/* Hosts share no clock, but a step ends on all of them at once. */
static void align_hosts(struct scan *scan)
{
	const struct timeline *first = job_timeline(scan->job);
	int64_t earliest_ns = INT64_MAX;

	for (uint32_t i = 0; i < scan->job->hosts; i++) {
		struct host *host = &scan->hosts[i];
		g_autoptr(GArray) ahead_ns = array_of(int64_t);
		int64_t start_ns = job_run(scan->job, i)->start_ns;

		host->timeline = timeline_of_host(first, i);
		host->openings = array_of(struct opening);
		for (guint index = 0; index < first->steps->len; index++) {
			const struct step *step = timeline_step(host->timeline, index);
			int64_t apart_ns = end_of(step) - end_of(timeline_step(first, index));
			struct opening opening = { step->start_ns, index };

			g_array_append_val(ahead_ns, apart_ns);
			start_ns = MIN(start_ns, step->start_ns);
			if (!is_inner(host->timeline, step))
				g_array_append_val(host->openings, opening);
		}
		g_array_sort(host->openings, by_start);
		host->zero_ns = quantile_of(ahead_ns, 0.5);
		earliest_ns = MIN(earliest_ns, start_ns - host->zero_ns);
	}
	for (uint32_t i = 0; i < scan->job->hosts; i++)
		scan->hosts[i].zero_ns += earliest_ns;
}

/* The index of the step that was under way, or NO_STEP. */
static int64_t index_at(const struct host *host, int64_t time_ns)
{
	const struct opening *openings = (const void *)host->openings->data;
	size_t low = count_at_or_before(struct opening, start_ns, host->openings, time_ns);

	return low && time_ns < end_of(timeline_step(host->timeline, openings[low - 1].index))
		       ? openings[low - 1].index
		       : NO_STEP;
}

static bool step_passes(const struct scan *scan, int64_t index)
{
	const struct selection *selection = scan->selection;
	const struct timeline *timeline = scan->job->timeline;

	if (index == NO_STEP)
		return !selection->steps && !selection->slow_steps;
	const struct step *step = timeline_step(timeline, index);

	return ranges_hold(selection->steps, step->number) &&
	       (!selection->slow_steps || step_is_slow(timeline, step));
}

/* Takes an episode whose times are on its host's clock. */
static void report(const struct scan *scan, struct episode episode)
{
	int64_t zero_ns = scan->hosts[episode.host].zero_ns;

	episode.begin_ns = MAX(episode.begin_ns - zero_ns, 0);
	episode.end_ns = MAX(episode.end_ns - zero_ns, episode.begin_ns);
	scan->visit(scan->context, &episode);
}

static struct episode step_episode(const struct scan *scan, uint32_t host, size_t index)
{
	const struct timeline *first = scan->job->timeline, *own = scan->hosts[host].timeline;
	const struct step *step = timeline_step(own, index);

	return (struct episode){ EPISODE_STEP,
				 host,
				 step->start_ns,
				 end_of(step),
				 .number = timeline_step(first, index)->number,
				 .site = &timeline_site(own, step->site)->row,
				 .inner = is_inner(own, step),
				 .slow = step_is_slow(first, timeline_step(first, index)),
				 .serial_ns = MIN(step->serial_ns, step->duration_ns) };
}

static void end_wait(const struct scan *scan, struct worker *worker, int64_t went_on_ns)
{
	worker->wait.end_ns = MIN(worker->wait.end_ns, went_on_ns);
	if (worker->shown && worker->wait.end_ns > worker->wait.begin_ns)
		report(scan, worker->wait);
}

/* Named steps overlap where some workers run ahead, but one worker's part in them does not. */
static void report_share(struct scan *scan, struct episode work, bool shown)
{
	struct worker *worker = keyed_get(
		scan->workers, key_pair(work.thread->index, work.site->source), sizeof(*worker));
	struct episode wait = work;

	work.kind = EPISODE_WORK;
	work.begin_ns = MAX(work.begin_ns + work.serial_ns, worker->wait.begin_ns);
	work.end_ns = MAX(work.share->arrive_ns, work.begin_ns);
	end_wait(scan, worker, work.begin_ns);
	if (shown)
		report(scan, work);
	wait.kind = EPISODE_WAIT;
	wait.begin_ns = work.end_ns;
	wait.share = NULL;
	worker->wait = wait;
	worker->shown = shown;
}

/* By the time left to the step's end, which needs no common clock. NULL for a lone worker. */
static const struct share *last_of(const struct scan *scan, size_t index,
				   const struct share *shares, size_t count)
{
	const struct share *last = NULL;
	int64_t least_ns = INT64_MAX;

	for (const struct share *share = shares; count > 1 && share < shares + count; share++) {
		const struct timeline *own = scan->hosts[share->thread->host].timeline;
		int64_t left_ns = end_of(timeline_step(own, index)) - share->row.arrive_ns;

		last = left_ns < least_ns ? share : last;
		least_ns = MIN(least_ns, left_ns);
	}
	return last;
}

static void take_step(void *context, size_t index, struct share *shares, size_t count)
{
	struct scan *scan = context;
	const struct selection *selection = scan->selection;
	const struct step *step = timeline_step(scan->job->timeline, index);
	const struct share *last = last_of(scan, index, shares, count);
	bool passes = step_passes(scan, is_inner(scan->job->timeline, step)
						? index_at(scan->hosts, end_of(step) - 1)
						: (int64_t)index);

	for (uint32_t host = 0; passes && host < scan->job->hosts; host++)
		report(scan, step_episode(scan, host, index));
	for (const struct share *share = shares; share < shares + count; share++) {
		struct episode part = step_episode(scan, share->thread->host, index);
		bool shown = passes && ranges_hold(selection->tids, share->thread->row.tid) &&
			     ranges_hold(selection->cpus, share->row.cpu);

		part.kind = EPISODE_ACTIVE;
		part.thread = share->thread;
		part.share = &share->row;
		part.last = share == last;
		if (shown && selection->cpus)
			keyed_get(scan->on_cpus, key_pair(index, share->thread->index),
				  sizeof(int64_t));
		if (part.site->source != SOURCE_WINDOW)
			report_share(scan, part, shown);
		else if (shown)
			report(scan, part);
	}
}

/* `step` is the number that the program gave, or NO_STEP. */
static void report_marked(const struct scan *scan, uint32_t thread, int64_t step,
			  struct episode episode)
{
	struct reader *reader = scan->job->readers[episode.host];
	int64_t given = reader->windowed ? NO_STEP : step;

	episode.thread = job_thread(scan->job, episode.host, thread);
	if (!episode.thread) {
		reader_reject(reader, "the thread of a fragment or a reading is missing");
		return;
	}
	int64_t index = given == NO_STEP ? index_at(&scan->hosts[episode.host], episode.begin_ns)
					 : timeline_index_of(scan->job->timeline, episode.thread,
							     given, episode.begin_ns);

	episode.number =
		index == NO_STEP ? NO_STEP : timeline_step(scan->job->timeline, index)->number;
	if (step_passes(scan, index) &&
	    ranges_hold(scan->selection->tids, episode.thread->row.tid) &&
	    (!scan->selection->cpus ||
	     keyed_find(scan->on_cpus, key_pair(index, episode.thread->index))))
		report(scan, episode);
}

static void take_marks(const struct scan *scan, uint32_t host)
{
	struct reader *reader = scan->job->readers[host];
	g_autoptr(GHashTable) gauges = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	rows_each(fragment, row, reader, .texts = scan->job->texts)
		report_marked(scan, row->thread, row->step,
			      (struct episode){ .kind = EPISODE_FRAGMENT,
						.host = host,
						.name = row->name,
						.begin_ns = row->begin_ns,
						.end_ns = row->end_ns,
						.stage = row->stage,
						.microbatch = row->microbatch });
	rows_each(gauge, row, reader, .texts = scan->job->texts)
		g_hash_table_insert(gauges, GUINT_TO_POINTER(row->id),
				    g_memdup2(row, sizeof(*row)));
	rows_each(reading, row, reader) {
		const struct gauge_row *gauge =
			g_hash_table_lookup(gauges, GUINT_TO_POINTER(row->gauge));

		if (gauge)
			report_marked(scan, row->thread, row->step,
				      (struct episode){ .kind = EPISODE_READING,
							.host = host,
							.name = gauge->name,
							.label = gauge->label,
							.begin_ns = row->time_ns,
							.end_ns = row->time_ns,
							.value = row->value });
	}
}

void episodes_scan(struct job *job, const struct selection *selection, visit_episode *visit,
		   void *context)
{
	g_autofree struct host *hosts = g_new0(struct host, job->hosts);
	g_autoptr(GHashTable) workers = keyed_table(g_free);
	g_autoptr(GHashTable) on_cpus = keyed_table(g_free);
	struct scan scan = { job, selection, visit, context, hosts, workers, on_cpus };

	align_hosts(&scan);
	timeline_scan(job, job->readers, 0, job->timeline->steps->len, take_step, &scan);
	table_each(struct worker, worker, workers)
		end_wait(&scan, worker, INT64_MAX);
	for (uint32_t host = 0; host < job->hosts; host++) {
		take_marks(&scan, host);
		g_array_unref(hosts[host].openings);
	}
}
