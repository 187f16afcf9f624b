#include "model/job.h"

#include "model/calltree.h"
#include "model/timeline.h"

#define MAX_HOSTS 4096

static void read_host(struct job *job, uint32_t host)
{
	rows_each(thread, row, job->readers[host], .texts = job->texts) {
		struct job_thread *thread =
			keyed_get(job->threads_by_key, key_pair(host, row->id), sizeof(*thread));

		thread->index = job->threads->len;
		thread->host = host;
		thread->row = *row;
		g_ptr_array_add(job->threads, thread);
	}
	rows_each(task, row, job->readers[host], .texts = job->texts) {
		struct job_task *task =
			keyed_get(job->tasks, key_pair(host, row->id), sizeof(*task));

		task->pid = row->pid;
		task->tid = row->tid;
		task->name = row->name;
	}
}

static bool read_hosts(struct job *job, const char *const *paths, GError **error)
{
	if (g_strv_length((char **)paths) > MAX_HOSTS)
		return fail(error, "that is over %d recordings; report on fewer at once",
			    MAX_HOSTS);
	for (; paths[job->hosts]; job->hosts++) {
		job->readers[job->hosts] = reader_open(paths[job->hosts], error);
		if (!job->readers[job->hosts])
			return false;
		read_host(job, job->hosts);
	}
	return job_check(job, error);
}

struct job *job_open(const char *const *paths, GError **error)
{
	struct job *job = g_new0(struct job, 1);

	job->readers = g_new0(struct reader *, g_strv_length((char **)paths));
	job->threads = g_ptr_array_new();
	job->threads_by_key = keyed_table(g_free);
	job->tasks = keyed_table(g_free);
	job->texts = g_string_chunk_new(4 * KIB);
	if (read_hosts(job, paths, error))
		return job;
	job_close(job);
	return NULL;
}

void job_close(struct job *job)
{
	g_clear_pointer(&job->calltree, calltree_destroy);
	g_clear_pointer(&job->timeline, timeline_destroy);
	for (uint32_t host = 0; host < job->hosts; host++)
		reader_close(job->readers[host]);
	g_free(job->readers);
	g_ptr_array_unref(job->threads);
	g_hash_table_unref(job->threads_by_key);
	g_hash_table_unref(job->tasks);
	g_string_chunk_free(job->texts);
	g_free(job);
}

bool job_check(const struct job *job, GError **error)
{
	for (uint32_t host = 0; host < job->hosts; host++)
		if (!reader_check(job->readers[host], error))
			return false;
	return true;
}

const struct job_thread *job_thread(const struct job *job, uint32_t host, uint32_t id)
{
	return keyed_find(job->threads_by_key, key_pair(host, id));
}

const struct job_task *job_task(const struct job *job, uint32_t host, uint32_t id)
{
	return keyed_find(job->tasks, key_pair(host, id));
}

bool job_has_samples(const struct job *job)
{
	for (uint32_t host = 0; host < job->hosts; host++)
		rows_each(sample, row, job->readers[host])
			return true;
	return false;
}
