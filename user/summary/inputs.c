/* Which threads wait for input from pipes and sockets, and which of those are starved by it. */
#include "summary/analysis.h"

#define MAX_LISTED 20

/* A starved thread waits again and again, for much of its life, and not only as it starts. */
#define MIN_WAITS 5
#define MIN_BLOCKED_SHARE 0.3
#define MIN_WORKER_BLOCKED_SHARE 0.1
#define MIN_SPAN_SHARE 0.25

/* Waits for input are summed over the whole run, and those in barriers over the steps seen. */
#define WAITING_SLACK 1.2

/* One that runs for less of its life has next to nothing to do. */
#define IDLE_SHARE 0.02

struct feed {
	int64_t key; /* of the reader's index and the feeder's id */
	int64_t blocked_ns;
};

struct reader_sums {
	int64_t index;
	int64_t blocked_ns, waits, bytes, from_parent_ns;
	int64_t first_ns, last_ns; /* of its rows */
	struct feed most;
};

struct survey {
	struct analysis *analysis;
	GHashTable *readers;
	GHashTable *feeds;
	GHashTable *fed; /* the set of pairs of a reader's PID and its feeder's */
};

static void read_inputs(struct survey *survey, uint32_t host)
{
	const struct job *job = survey->analysis->job;

	rows_each(input, row, job->readers[host]) {
		const struct job_thread *thread = job_thread(job, host, row->thread);
		const struct job_task *feeder = job_task(job, host, row->feeder);

		if (!thread)
			continue;
		struct reader_sums *sums = keyed_get(survey->readers, thread->index, sizeof(*sums));
		struct feed *feed = keyed_get(survey->feeds, key_pair(thread->index, row->feeder),
					      sizeof(*feed));

		sums->blocked_ns += row->blocked_ns;
		sums->first_ns = sums->waits ? sums->first_ns : row->time_ns;
		sums->last_ns = row->time_ns;
		sums->waits += row->waits;
		sums->bytes += row->bytes;
		sums->from_parent_ns += row->from_parent ? row->blocked_ns : 0;
		feed->blocked_ns += row->blocked_ns;
		if (feed->blocked_ns > sums->most.blocked_ns)
			sums->most = *feed;
		if (feeder)
			keyed_get(survey->fed, key_pair(thread->row.pid, feeder->pid),
				  sizeof(int64_t));
	}
}

static bool is_fed_by_a_worker(const struct diagnosis *diagnosis, const struct input *input)
{
	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->steps && thread->place.tid == input->feeder_tid &&
		    thread->place.host == input->place.host)
			return true;
	return false;
}

/* Then it is the barrier itself that runs over the socket. A late peer never waits for an answer.
 */
static bool waits_as_at_barriers(const struct diagnosis *diagnosis,
				 const struct thread_summary *thread, const struct input *input,
				 bool answers)
{
	return diagnosis->steps.workers > 1 &&
	       (answers || (diagnosis->steps.iterations && is_fed_by_a_worker(diagnosis, input))) &&
	       input->share <
		       WAITING_SLACK * ratio((double)thread->waiting_ns, (double)thread->steps_ns);
}

/* Ranks wait for their launcher as they start and end, and it waits for them. */
static bool involves_launcher(const struct diagnosis *diagnosis, const struct input *input)
{
	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->launches && thread->place.host == input->place.host &&
		    (thread->place.tid == input->feeder_tid ||
		     thread->place.tid == input->place.tid))
			return true;
	return false;
}

/*
 * Waiting on a pipe is also how helpers wait for orders. In a job with a team, only its workers
 * count. Otherwise a process's main thread does, unless it idles for its parent or answers to it.
 */
static bool is_starved(const struct survey *survey, const struct reader_sums *sums,
		       const struct thread_summary *thread, const struct input *input)
{
	const struct diagnosis *diagnosis = survey->analysis->diagnosis;
	const struct times *times = &thread->times;
	double life_ns = (double)(times->running_ns + times->runnable_ns + times->blocked_ns);
	bool idle = (double)times->running_ns < IDLE_SHARE * life_ns;
	bool answers = keyed_find(survey->fed, key_pair(input->feeder_pid, thread->place.pid));

	if (sums->waits < MIN_WAITS || (double)(sums->last_ns - sums->first_ns) <
					       MIN_SPAN_SHARE * (double)diagnosis->run.duration_ns)
		return false;
	if (diagnosis->steps.source != SOURCE_WINDOW)
		return thread->steps && input->share >= MIN_WORKER_BLOCKED_SHARE &&
		       /* a stage of a pipeline that waits for another is in the bubble */
		       !(diagnosis->pipeline.steps && is_fed_by_a_worker(diagnosis, input)) &&
		       !waits_as_at_barriers(diagnosis, thread, input, answers);
	if (thread->place.tid != thread->place.pid || input->share < MIN_BLOCKED_SHARE)
		return false;
	if (2 * sums->from_parent_ns > sums->blocked_ns)
		return !idle && !answers;
	return !idle || (input->feeder && !diagnosis->run.whole_machine);
}

static void describe(const struct survey *survey, const struct reader_sums *sums,
		     const struct thread_summary *thread)
{
	struct analysis *analysis = survey->analysis;
	const struct times *times = &thread->times;
	const struct job_task *feeder =
		job_task(analysis->job, job_thread_at(analysis->job, sums->index)->host,
			 (uint32_t)sums->most.key);
	struct input input = {
		.place = thread->place,
		.blocked_ns = sums->blocked_ns,
		.waits = sums->waits,
		.mean_bytes = sums->bytes / MAX(sums->waits, 1),
		.share = MIN(
			ratio((double)sums->blocked_ns,
			      (double)(times->running_ns + times->runnable_ns + times->blocked_ns)),
			1),
		.feeder = feeder ? diagnosis_text(analysis->diagnosis, feeder->name) : NULL,
		.feeder_pid = feeder ? feeder->pid : 0,
		.feeder_tid = feeder ? feeder->tid : 0,
	};

	input.starved = is_starved(survey, sums, thread, &input) &&
			!involves_launcher(analysis->diagnosis, &input);
	g_array_append_val(analysis->diagnosis->inputs, input);
}

static int starved_first(const void *first, const void *second)
{
	const struct input *a = first, *b = second;

	return a->starved != b->starved ? COMPARE(b->starved, a->starved)
					: COMPARE(b->blocked_ns, a->blocked_ns);
}

void find_inputs(struct analysis *analysis)
{
	g_autoptr(GHashTable) readers = keyed_table(g_free);
	g_autoptr(GHashTable) feeds = keyed_table(g_free);
	g_autoptr(GHashTable) fed = keyed_table(g_free);
	struct survey survey = { analysis, readers, feeds, fed };
	GArray *inputs = analysis->diagnosis->inputs;

	for (uint32_t host = 0; host < analysis->job->hosts; host++)
		read_inputs(&survey, host);
	array_each(struct thread_summary, thread, analysis->diagnosis->threads) {
		const struct reader_sums *sums = keyed_find(readers, thread->index);

		if (sums)
			describe(&survey, sums, thread);
	}
	g_array_sort(inputs, starved_first);
	g_array_set_size(inputs, MIN(inputs->len, MAX_LISTED));
}
