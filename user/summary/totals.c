/* Samples and time, for the whole run, for each thread and for each CPU. */
#include "summary/analysis.h"
#include "summary/blind_spots.h"
#include "summary/call_paths.h"
#include "summary/hottest.h"

struct core_totals {
	int64_t core;
	struct cpu_summary summary;
};

struct home {
	int64_t key; /* of the thread's index and a core */
	int64_t samples;
};

struct totals {
	struct analysis *analysis;
	struct thread_summary *threads; /* by index */
	GHashTable *cores;
	GHashTable *homes;
	int64_t *node_counts;
	int64_t *waiting_counts;
	int64_t *off_cpu_counts;
	bool steps_are_counted;
};

static struct cpu_summary *core_summary(struct totals *totals, uint32_t core)
{
	return &((struct core_totals *)keyed_get(totals->cores, core, sizeof(struct core_totals)))
			->summary;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct totals *totals = context;
	struct sample_totals *all = &totals->analysis->diagnosis->samples;

	totals->analysis->diagnosis->steps.barriers_seen |= sample->row.waiting;
	if (sample->row.state != THREAD_ON_CPU) {
		if (sample_is_shown(totals->analysis->job, sample))
			totals->off_cpu_counts[sample->node] += sample->row.weight;
		return;
	}
	all->kept += sample->count;
	all->complete += sample->row.whole * sample->count;
	all->dealt += sample->row.dealt * sample->count;
	if (!sample->selected)
		return;
	struct home *home = keyed_get(totals->homes, key_pair(sample->thread->index, sample->core),
				      sizeof(*home));

	totals->analysis->diagnosis->selected_samples += sample->count;
	home->samples += sample->count;
	totals->node_counts[sample->node] += sample->count;
	totals->waiting_counts[sample->node] += sample_spins(&sample->row) * sample->count;
	totals->threads[sample->thread->index].times.samples += sample->count;
	core_summary(totals, sample->core)->times.samples += sample->count;
	if (!totals->steps_are_counted && sample->step_index != NO_STEP)
		totals->analysis->step_samples[sample->step_index]++;
}

static void add_times(struct times *times, const int64_t *part_ns)
{
	times->running_ns += on_cpu_of(part_ns);
	times->runnable_ns += runnable_of(part_ns);
	times->blocked_ns += time_in_state(part_ns, THREAD_BLOCKED);
}

static void read_times(struct totals *totals, uint32_t host)
{
	const struct job *job = totals->analysis->job;

	rows_each(window, row, job->readers[host]) {
		const struct job_thread *thread = job_thread(job, host, row->thread);

		if (!thread)
			continue;
		add_times(&totals->threads[thread->index].times, row->part_ns);
		totals->threads[thread->index].place.cpu = row->cpu;
	}
	rows_each(cpu_time, row, job->readers[host])
		add_times(&core_summary(totals, core_of(host, row->cpu))->times, row->part_ns);
}

static void read_counters(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct sample_totals *samples = &diagnosis->samples;
	int64_t sums[COUNTER_COUNT] = { 0 }, duration_ns = 0;

	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		duration_ns += job_run(analysis->job, host)->end_ns -
			       job_run(analysis->job, host)->start_ns;
		rows_each(count, row, analysis->job->readers[host]) {
			if (row->counter < COUNTER_RING_PEAK_BYTES)
				sums[row->counter] += row->value;
			else if (row->counter < COUNTER_COUNT)
				sums[row->counter] = MAX(sums[row->counter], row->value);
		}
	}
	if (diagnosis->coverage.samples < 1) /* what we had no time to count was not lost */
		sums[COUNTER_TAKEN] = 0;
	/* BPF's count is read a moment before the rings are, so it may trail what was kept. */
	samples->taken = MAX(sums[COUNTER_TAKEN], samples->kept + sums[COUNTER_RING_FULL]);
	samples->lost = samples->taken - samples->kept;
	samples->lost_by_reason.ring_full = sums[COUNTER_RING_FULL];
	samples->lost_by_reason.unread = samples->lost - sums[COUNTER_RING_FULL];
	samples->without_stack = sums[COUNTER_NO_STACK];
	samples->lost_mappings = sums[COUNTER_LOST_MAPPINGS];
	diagnosis->fragment_marks_skipped = sums[COUNTER_FRAGMENT_MARKS_SKIPPED];
	diagnosis->lost_marks = sums[COUNTER_LOST_MARKS];
	diagnosis->readings_skipped = sums[COUNTER_READINGS_SKIPPED];
	diagnosis->steps.left_out = sums[COUNTER_STEPS_LEFT_OUT];
	diagnosis->steps.seen =
		1 - MIN(ratio((double)sums[COUNTER_UNPROBED_NS], (double)duration_ns), 1);
	diagnosis->rings =
		(struct ring_levels){ sums[COUNTER_DRAINED_BYTES] / MAX(sums[COUNTER_DRAINS], 1),
				      sums[COUNTER_RING_PEAK_BYTES],
				      sums[COUNTER_RING_SIZE_BYTES] };
	diagnosis->run.own_cpu_ns = sums[COUNTER_OWN_CPU_NS];
}

static void add_steps(struct totals *totals)
{
	const struct timeline *timeline = totals->analysis->timeline;

	table_each(struct site_sums, at_site, totals->analysis->step_sums.by_site) {
		if (!site_is_main(timeline, timeline_site(timeline, site_sums_site(at_site))))
			continue;
		if (site_sums_kind(at_site) == KIND_THREAD) {
			struct thread_summary *thread = &totals->threads[site_sums_who(at_site)];

			thread->steps += at_site->all.steps;
			thread->steps_ns += at_site->span_ns;
			thread->last_ns += site_sums_is_solo(at_site) ? 0 : at_site->last_ns;
			thread->waiting_ns += at_site->wait_ns;
		} else if (site_sums_kind(at_site) == KIND_CPU && !site_sums_is_solo(at_site)) {
			core_summary(totals, site_sums_who(at_site))->steps += at_site->all.steps;
			core_summary(totals, site_sums_who(at_site))->late_ns +=
				at_site->all.late_ns;
		}
	}
}

static int by_busiest(const void *first, const void *second)
{
	const struct thread_summary *a = first, *b = second;

	return a->times.samples != b->times.samples
		       ? COMPARE(b->times.samples, a->times.samples)
		       : COMPARE(b->times.running_ns, a->times.running_ns);
}

/* A thread's CPU is where most of its samples fell; if it has none, where it last ran. */
static void settle_homes(struct totals *totals)
{
	g_autofree int64_t *most = g_new0(int64_t, totals->analysis->job->threads->len);

	table_each(struct home, home, totals->homes) {
		uint32_t index = home->key >> 32;
		int64_t *cpu = &totals->threads[index].place.cpu;

		if (home->samples > most[index] ||
		    (home->samples == most[index] && core_cpu(home->key) < *cpu)) {
			most[index] = home->samples;
			*cpu = core_cpu(home->key);
		}
	}
}

/* Beside busy ranks, what has no rank and little to do is mpirun, its daemons, or a shell. */
static void mark_launchers(GArray *threads)
{
	const struct thread_summary *busiest = (const void *)threads->data;

	array_each(struct thread_summary, thread, threads)
		thread->launches = busiest->place.rank != NO_VALUE &&
				   thread->place.rank == NO_VALUE && !thread->steps &&
				   thread->times.running_ns < busiest->times.running_ns / 4;
}

static void list_threads(struct totals *totals)
{
	struct analysis *analysis = totals->analysis;

	for (uint32_t index = 0; index < analysis->job->threads->len; index++) {
		const struct job_thread *thread = job_thread_at(analysis->job, index);
		const struct run *run = job_run(analysis->job, thread->host);
		struct thread_summary *summary = &totals->threads[index];
		struct times *times = &summary->times;
		int64_t life_ns = (thread->row.end_ns ? thread->row.end_ns : run->end_ns) -
				  MAX(thread->row.start_ns, run->start_ns);

		summary->index = index;
		summary->place =
			analysis_place(analysis, index, core_of(thread->host, summary->place.cpu));
		/* Windows in which it only slept have no rows. */
		times->blocked_ns = MAX(life_ns - times->running_ns - times->runnable_ns, 0);
		g_array_append_vals(analysis->diagnosis->threads, summary, 1);
	}
	g_array_sort(analysis->diagnosis->threads, by_busiest);
	mark_launchers(analysis->diagnosis->threads);
}

static int by_core(const void *a, const void *b)
{
	return COMPARE(((const struct core_totals *)a)->core,
		       ((const struct core_totals *)b)->core);
}

static void list_cpus(struct totals *totals)
{
	struct analysis *analysis = totals->analysis;
	g_autoptr(GList) cores = g_list_sort(g_hash_table_get_values(totals->cores), by_core);

	for (GList *item = cores; item; item = item->next) {
		struct core_totals *core = item->data;
		struct cpu_summary *summary = &core->summary;

		summary->host = diagnosis_text(analysis->diagnosis,
					       job_run(analysis->job, core_host(core->core))->host);
		summary->cpu = core_cpu(core->core);
		summary->late_ns /= MAX(summary->steps, 1);
		if (ranges_hold(analysis->selection->cpus, summary->cpu))
			g_array_append_vals(analysis->diagnosis->cpus, summary, 1);
	}
}

void count_totals(struct analysis *analysis)
{
	struct job *job = analysis->job;
	const struct calltree *tree = job_calltree(job);
	g_autofree struct thread_summary *threads =
		g_new0(struct thread_summary, job->threads->len);
	g_autofree int64_t *node_counts = g_new0(int64_t, tree->nodes->len);
	g_autofree int64_t *waiting_counts = g_new0(int64_t, tree->nodes->len);
	g_autofree int64_t *off_cpu_counts = g_new0(int64_t, tree->nodes->len);
	g_autoptr(GHashTable) cores = keyed_table(g_free);
	g_autoptr(GHashTable) homes = keyed_table(g_free);
	struct totals totals = { .analysis = analysis,
				 .threads = threads,
				 .cores = cores,
				 .homes = homes,
				 .node_counts = node_counts,
				 .waiting_counts = waiting_counts,
				 .off_cpu_counts = off_cpu_counts,
				 .steps_are_counted = sums_count_steps(job, analysis->selection,
								       analysis->step_samples) };
	double *coverage = &analysis->diagnosis->coverage.samples;
	double share = (totals.steps_are_counted ? sums_scan : samples_scan)(
		job, analysis->selection, analysis->stop_ns, count_sample, &totals);

	*coverage = MIN(*coverage, share);
	for (uint32_t host = 0; host < job->hosts; host++)
		read_times(&totals, host);
	read_counters(analysis);
	add_steps(&totals);
	settle_homes(&totals);
	list_threads(&totals);
	list_cpus(&totals);
	find_hottest(analysis->diagnosis, tree, node_counts, waiting_counts);
	find_call_paths(analysis->diagnosis, tree, node_counts);
	find_blind_spots(analysis->diagnosis, tree, node_counts, waiting_counts);
	find_longest_waits(analysis->diagnosis, tree, off_cpu_counts, analysis->diagnosis->off_cpu);
}
