/* The steady part of a run, between its start-up and its shut-down. */
#include "account/stages.h"

/* A few barriers as a job starts say nothing about the rest of it. */
#define MIN_COVERED_SHARE 0.2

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

/* The lives of the host's busy threads, but for one that only starts and outlives the others. */
static struct span span_of_work(const struct analysis *analysis, uint32_t host)
{
	const struct thread_summary *busiest = NULL;
	struct span first = NO_SPAN, others = NO_SPAN;

	array_each(struct thread_summary, thread, analysis->diagnosis->threads) {
		const struct thread_account *account = account_of(analysis->account, thread->index);
		struct span life = life_of(analysis->job, account->thread);

		if (!account->in_program || account->thread->host != host)
			continue;
		busiest = busiest ?: thread;
		if (busy_share(thread) < WORKING_SHARE * busy_share(busiest))
			continue;
		widen(&others, life.from_ns < first.from_ns ? first : life);
		first = life.from_ns < first.from_ns ? life : first;
	}
	if (!span_ns(others))
		return first;
	return others;
}

void find_stretch(struct analysis *analysis)
{
	struct account *account = analysis->account;
	struct efficiency *efficiency = &analysis->diagnosis->efficiency;
	const struct selection *selection = analysis->selection;

	account->by_steps = steps_cover_the_run(analysis);
	for (uint32_t host = 0; host < analysis->job->hosts; host++) {
		struct span run = run_span(analysis->job, host);
		struct span asked = span_overlap(
			run, (struct span){ selection->from_ns, selection_until_ns(selection) });
		struct span steady = account->by_steps || selection->steps
					     ? span_of_steps(analysis, host)
					     : span_of_work(analysis, host);

		steady = span_overlap(steady, asked);
		account->stretches[host] = steady = span_ns(steady) ? steady : asked;
		if (span_ns(steady) <= efficiency->steady_ns)
			continue;
		efficiency->steady_ns = span_ns(steady);
		efficiency->startup_ns = selection->steps ? 0 : steady.from_ns - asked.from_ns;
		efficiency->shutdown_ns = selection->steps ? 0 : asked.until_ns - steady.until_ns;
	}
	array_each(struct thread_account, thread, account->threads)
		thread->life = span_overlap(life_of(analysis->job, thread->thread),
					    account->stretches[thread->thread->host]);
}
