/* The steady part of a run, between its start-up and its shut-down. */
#include "account/stages.h"
#include "base/quantile.h"

/* A few barriers as a job starts say nothing about the rest of it. */
#define MIN_COVERED_SHARE 0.2

/* Without steps, a job that is busy for less of its workers' lives idles in the steady part too. */
#define MIN_BUSY_SHARE 0.5

/*
 * Of the time in which the job is busy. A main thread that works alone for longer at first is a
 * serial section, and at the end it may be a late worker.
 */
#define MAX_STARTUP_SHARE 0.25
#define MAX_SHUTDOWN_SHARE 0.1

/* Start-up lasts until the job has this share of its median load. One of two threads has not. */
#define STARTED_SHARE 0.6

/* Of one CPU, or of the job's median load if that is less. Below it, not even one worker is busy.
 */
#define IDLE_SHARE 0.25

#define NO_SPAN ((struct span){ INT64_MAX, 0 })

static void widen(struct span *span, struct span other)
{
	*span = (struct span){ MIN(span->from_ns, other.from_ns),
			       MAX(span->until_ns, other.until_ns) };
}

static struct span run_span(const struct job *job, uint32_t host)
{
	return (struct span){ job_run(job, host)->start_ns, job_run(job, host)->end_ns };
}

static struct span life_of(const struct job *job, const struct job_thread *thread)
{
	struct span life = { thread->row.start_ns, thread->row.end_ns ?: INT64_MAX };

	return span_overlap(life, run_span(job, thread->host));
}

/* From the first step or window that the filters let through to the last. */
static struct span span_of_steps(const struct analysis *analysis, uint32_t host)
{
	const struct timeline *own = timeline_of_host(analysis->timeline, host);
	struct span span = NO_SPAN;

	for (guint i = 0; i < analysis->timeline->steps->len; i++) {
		const struct step *step = timeline_step(analysis->timeline, i);
		const struct step *there = timeline_step(own, i);

		if (step_is_main(analysis->timeline, step) && analysis_covers(analysis, step))
			widen(&span, (struct span){ there->start_ns,
						    there->start_ns + there->duration_ns });
	}
	return span;
}

static bool steps_cover_the_run(const struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;

	if (analysis->timeline->source == SOURCE_WINDOW || !diagnosis->steps.count)
		return false;
	return analysis->selection->steps || diagnosis->stragglers->len ||
	       (double)diagnosis->steps.total_ns >= MIN_COVERED_SHARE * diagnosis->steps.seen *
							    diagnosis->coverage.steps *
							    (double)diagnosis->run.duration_ns;
}

static double busy_share(const struct thread_summary *thread)
{
	const struct times *times = &thread->times;
	double busy_ns = (double)times->running_ns + (double)times->runnable_ns;

	return ratio(busy_ns, busy_ns + (double)times->blocked_ns);
}

struct lives {
	struct span all;
	struct span started; /* of those that started no others */
};

static struct lives lives_of_busy_threads(const struct analysis *analysis, uint32_t host)
{
	const struct thread_summary *busiest = NULL;
	struct lives lives = { .all = NO_SPAN, .started = NO_SPAN };

	array_each(struct thread_summary, thread, analysis->diagnosis->threads) {
		const struct thread_account *account = account_of(analysis->account, thread->index);
		struct span life = life_of(analysis->job, account->thread);

		if (!account->in_program || account->thread->host != host)
			continue;
		busiest = busiest ?: thread;
		if (busy_share(thread) < WORKING_SHARE * busy_share(busiest))
			continue;
		widen(&lives.all, life);
		if (!account->is_creator)
			widen(&lives.started, life);
	}
	return lives;
}

struct window_load {
	int64_t number;
	int64_t busy_ns;
};

static GArray *window_loads(const struct analysis *analysis, uint32_t host)
{
	GArray *loads = array_of(struct window_load);
	struct window_load *last = NULL;

	rows_each(window, row, analysis->job->readers[host]) {
		const struct job_thread *thread = job_thread(analysis->job, host, row->thread);

		if (!thread || !account_of(analysis->account, thread->index)->in_program)
			continue;
		if (!last || last->number != row->step) {
			g_array_append_vals(loads, &(struct window_load){ .number = row->step }, 1);
			last = &g_array_index(loads, struct window_load, loads->len - 1);
		}
		last->busy_ns += on_cpu_of(row->part_ns) + runnable_of(row->part_ns);
	}
	return loads;
}

struct load {
	struct span busy; /* without the idle windows at either end, as in MPI_Init() */
	int64_t started_ns;
};

static struct load load_of_host(const struct analysis *analysis, uint32_t host)
{
	const struct run *run = job_run(analysis->job, host);
	g_autoptr(GArray) windows = window_loads(analysis, host);
	g_autoptr(GArray) busy_ns = array_of(int64_t);
	struct load load = { .busy = NO_SPAN, .started_ns = INT64_MAX };

	array_each(struct window_load, window, windows)
		g_array_append_val(busy_ns, window->busy_ns);
	double median_cpus = (double)quantile_of(busy_ns, 0.5) / (double)run->window_ns;

	array_each(struct window_load, window, windows) {
		struct span span = span_of_window(run, window->number);
		double cpus = ratio((double)window->busy_ns, (double)span_ns(span));

		if (cpus >= STARTED_SHARE * median_cpus)
			load.started_ns = MIN(load.started_ns, span.from_ns);
		if (cpus >= IDLE_SHARE * MIN(median_cpus, 1))
			widen(&load.busy, span);
	}
	return load;
}

static struct span span_of_work(const struct analysis *analysis, uint32_t host)
{
	struct lives lives = lives_of_busy_threads(analysis, host);
	struct load load = load_of_host(analysis, host);
	struct span busy = span_overlap(lives.all, load.busy);
	double busy_ns = (double)span_ns(busy);

	if (!busy_ns || busy_ns < MIN_BUSY_SHARE * (double)span_ns(lives.all))
		return lives.all;
	struct span steady = span_ns(lives.started) ? span_overlap(lives.started, busy) : busy;

	steady.from_ns = MAX(steady.from_ns, load.started_ns);
	if ((double)(steady.from_ns - busy.from_ns) > MAX_STARTUP_SHARE * busy_ns)
		steady.from_ns = busy.from_ns;
	if ((double)(busy.until_ns - steady.until_ns) > MAX_SHUTDOWN_SHARE * busy_ns)
		steady.until_ns = busy.until_ns;
	return steady;
}

void find_stretch(struct analysis *analysis)
{
	struct account *account = analysis->account;
	struct efficiency *efficiency = &analysis->diagnosis->efficiency;
	bool chosen = analysis->selection->steps != NULL;

	account->by_steps = steps_cover_the_run(analysis);
	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		struct span run = run_span(analysis->job, host);
		struct span steady = account->by_steps || chosen ? span_of_steps(analysis, host)
								 : span_of_work(analysis, host);

		steady = span_overlap(steady, run);
		if (!span_ns(steady))
			steady = (struct span){ chosen ? run.until_ns : run.from_ns, run.until_ns };
		account->stretches[host] = steady;
		if (span_ns(steady) <= efficiency->steady_ns)
			continue;
		efficiency->steady_ns = span_ns(steady);
		efficiency->startup_ns = chosen ? 0 : steady.from_ns - run.from_ns;
		efficiency->shutdown_ns = chosen ? 0 : run.until_ns - steady.until_ns;
	}
	array_each(struct thread_account, thread, account->threads)
		thread->life = span_overlap(life_of(analysis->job, thread->thread),
					    account->stretches[thread->thread->host]);
}
