#include "model/path.h"

#include <stdlib.h>

/* Threads that sleep are sampled more often than this, unless they are idle. */
#define MAX_LINK_NS (2 * NS_PER_S)

/* With less of the run on the path, the rest may hold anything. */
#define MIN_COVERED_SHARE 0.7

/* A waiter that is woken leaves the path. Only a brief spin before a sleep stays on it. */
#define MAX_WAITING_SHARE 0.15

/* A thread that only ever naps while others work is polling for them. */
#define MAX_IDLING_SHARE 0.8

static void add_sample(struct path *path, const struct sample_row *sample, int64_t round_ns)
{
	int64_t length_ns = MIN(sample->weight * round_ns, MAX_SPAN_NS);

	g_array_append_val(path->times, sample->time_ns);
	path->from_ns = sample->time_ns;
	path->state_ns[sample->state] = MIN(path->state_ns[sample->state] + length_ns, MAX_SPAN_NS);
	if (activity_waits(sample_activity(sample)) &&
	    sample_activity(sample) != ACTIVITY_ACCELERATOR)
		path->waiting_ns = MIN(path->waiting_ns + length_ns, MAX_SPAN_NS);
	if (sample->state == THREAD_BLOCKED && sample->others_awake)
		path->idling_ns = MIN(path->idling_ns + length_ns, MAX_SPAN_NS);
}

/* A link is explained by the sample at its end, which for a long sleep stands for all of it. */
static int64_t explained_ns(const struct sample_row *sample, int64_t round_ns)
{
	return MIN(sample->link_ns, sample->weight * round_ns + MAX_LINK_NS);
}

/* Returns the time that its links explain. */
static int64_t follow(struct reader *reader, struct path *path)
{
	g_autoptr(rows_t) samples =
		rows_open(reader, TABLE_sample, &(struct rows_options){ .whole = true });
	int64_t round_ns = NS_PER_S / reader->run.frequency_hz, covered_ns = 0;

	for (int64_t time_ns = reader->run.path_end_ns;
	     time_ns > 0 && time_ns >= reader->run.start_ns;) {
		rows_seek(samples, time_ns, time_ns + 1);
		const struct sample_row *sample = rows_next(sample, samples);

		if (!sample || sample->time_ns != time_ns)
			break;
		/* The way to a stretch that --time chose is from the end of the whole run. */
		if (reader->narrowed && time_ns >= reader->run.end_ns) {
			if (sample->link_ns <= 0)
				break;
			path->until_ns = time_ns -= sample->link_ns;
			continue;
		}
		add_sample(path, sample, round_ns);
		if (sample->link_ns <= 0)
			break;
		covered_ns += explained_ns(sample, round_ns);
		time_ns -= sample->link_ns;
	}
	return covered_ns;
}

static int64_t first_sample_ns(struct reader *reader)
{
	rows_each(sample, sample, reader)
		return sample->time_ns;
	return 0;
}

static enum path_trust judge(const struct path *path)
{
	int64_t sampled_ns = path->state_ns[THREAD_ON_CPU] + path->state_ns[THREAD_RUNNABLE] +
			     path->state_ns[THREAD_BLOCKED];

	if (!path->times->len)
		return PATH_ABSENT;
	if (path->covered < MIN_COVERED_SHARE)
		return PATH_BROKEN;
	bool waits = (double)path->waiting_ns > MAX_WAITING_SHARE * (double)sampled_ns ||
		     (double)path->idling_ns > MAX_IDLING_SHARE * (double)sampled_ns;

	return waits ? PATH_WAITING : PATH_SOUND;
}

static struct path *read_path(struct reader *reader)
{
	struct path *path = g_new(struct path, 1);

	*path = (struct path){ .times = array_of(int64_t), .until_ns = reader->run.path_end_ns };
	double covered_ns = reader->run.has_path ? (double)follow(reader, path) : 0;

	path->covered =
		CLAMP(ratio(covered_ns, (double)(path->until_ns - first_sample_ns(reader))), 0, 1);
	path->trust = judge(path);
	return path;
}

static void destroy_path(void *pointer)
{
	struct path *path = pointer;

	g_array_unref(path->times);
	g_free(path);
}

const struct path *job_path(struct job *job, uint32_t host)
{
	if (!job->paths)
		job->paths = g_ptr_array_new_with_free_func(destroy_path);
	while (job->paths->len <= host)
		g_ptr_array_add(job->paths, read_path(job->readers[job->paths->len]));
	return job->paths->pdata[host];
}

static int newest_first(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

bool path_holds(const struct path *path, int64_t time_ns)
{
	return path->times->len && bsearch(&time_ns, path->times->data, path->times->len,
					   sizeof(time_ns), newest_first);
}

enum path_trust job_path_trust(struct job *job)
{
	for (uint32_t host = 0; host < job->hosts; host++)
		if (job_path(job, host)->trust != PATH_SOUND)
			return job_path(job, host)->trust;
	return PATH_SOUND;
}
