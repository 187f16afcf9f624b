/* Whether the threads that do the job's work sleep for much of their time, and where. */
#include "summary/analysis.h"
#include "summary/hottest.h"

/* Of the busiest thread's running time. One that runs for less is a helper, and meant to idle. */
#define WORKING_SHARE 0.25

/* Of all CPUs' time. If the job uses this much, less sleep would gain it nothing. */
#define FULL_SHARE 0.9

struct survey {
	bool in_steps;	  /* only the workers' time in steps counts */
	bool *is_working; /* by thread index */
	int64_t *node_counts;
};

static double all_of(const struct times *times)
{
	return (double)times->running_ns + (double)times->runnable_ns + (double)times->blocked_ns;
}

/* The steps tell sleep at a barrier from any other, and leave out the job's start. */
static double share_in_steps(const struct diagnosis *diagnosis, bool *is_working)
{
	double blocked_ns = 0, all_ns = 0;

	array_each(struct thread_summary, thread, diagnosis->threads)
		is_working[thread->index] = thread->steps > 0;
	array_each(struct step_bin, bin, diagnosis->steps.series) {
		blocked_ns += (double)bin->times.blocked_ns;
		all_ns += all_of(&bin->times) + (double)bin->waiting_ns;
	}
	return ratio(blocked_ns, all_ns);
}

/* If the busiest thread hardly sleeps, the others wait for its work, so it caps the share. */
static double share_of_lives(const struct diagnosis *diagnosis, bool *is_working)
{
	struct times busiest = { 0 };
	double blocked_ns = 0, all_ns = 0;

	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->times.running_ns >= busiest.running_ns)
			busiest = thread->times;
	array_each(struct thread_summary, thread, diagnosis->threads) {
		if ((double)thread->times.running_ns < WORKING_SHARE * (double)busiest.running_ns)
			continue;
		is_working[thread->index] = true;
		blocked_ns += (double)thread->times.blocked_ns;
		all_ns += all_of(&thread->times);
	}
	return MIN(ratio(blocked_ns, all_ns), ratio((double)busiest.blocked_ns, all_of(&busiest)));
}

static bool fills_the_cpus(const struct diagnosis *diagnosis)
{
	double running_ns = 0;

	array_each(struct thread_summary, thread, diagnosis->threads)
		running_ns += (double)thread->times.running_ns;
	return running_ns >=
	       FULL_SHARE * (double)diagnosis->run.cpus * (double)diagnosis->run.duration_ns;
}

static bool is_explained(const struct diagnosis *diagnosis)
{
	array_each(struct straggler, straggler, diagnosis->stragglers)
		if (straggler->site)
			return true;
	return diagnosis_starved(diagnosis) || diagnosis_empty_gauge(diagnosis) ||
	       diagnosis->pipeline.steps;
}

static void count_sample(void *context, const struct sample *sample)
{
	struct survey *survey = context;

	if (sample->row.state == THREAD_BLOCKED && !sample->row.waiting &&
	    survey->is_working[sample->thread->index] &&
	    (!survey->in_steps || (sample->selected && sample->step_index != NO_STEP)))
		survey->node_counts[sample->node] += sample->row.weight;
}

static void find_place(struct analysis *analysis, struct survey *survey)
{
	const struct calltree *tree = job_calltree(analysis->job);
	g_autofree int64_t *node_counts = g_new0(int64_t, tree->nodes->len);
	g_autoptr(GArray) waits = array_of(struct function_summary);

	survey->node_counts = node_counts;
	analysis_scan_samples(analysis, count_sample, survey);
	find_longest_waits(analysis->diagnosis, tree, node_counts, waits);
	if (!waits->len)
		return;
	const struct function_summary *longest = &g_array_index(waits, struct function_summary, 0);

	analysis->diagnosis->blocking.function = longest->name;
	analysis->diagnosis->blocking.call = longest->call;
}

void find_blocking(struct analysis *analysis)
{
	struct diagnosis *diagnosis = analysis->diagnosis;
	struct blocking *blocking = &diagnosis->blocking;
	g_autofree bool *is_working = g_new0(bool, analysis->job->threads->len);
	struct survey survey = { diagnosis->steps.source != SOURCE_WINDOW &&
					 diagnosis->steps.barriers_seen,
				 .is_working = is_working };

	/* Threads' times are of the whole run, and most of a machine's threads are meant to idle.
	 */
	if (!survey.in_steps && (analysis->selection->steps || diagnosis->run.whole_machine))
		return;
	blocking->share =
		(survey.in_steps ? share_in_steps : share_of_lives)(diagnosis, is_working);
	blocking->notable = blocking->share >= MUCH_BLOCKED &&
			    diagnosis->run.duration_ns >= MIN_JUDGED_NS &&
			    !fills_the_cpus(diagnosis) && !is_explained(diagnosis);
	if (blocking->notable && diagnosis->run.wall)
		find_place(analysis, &survey);
}
