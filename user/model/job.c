#include "model/job.h"

#define MAX_HOSTS 4096

/* A process's first thread tells its rank. A PID that is used again begins with a new one. */
static void spread_ranks(struct job *job, guint first)
{
	g_autoptr(GHashTable) leaders = g_hash_table_new(NULL, NULL);

	for (guint i = first; i < job->threads->len; i++) {
		struct job_thread *thread = job->threads->pdata[i];
		void *pid = GUINT_TO_POINTER(thread->row.pid);
		const struct job_thread *leader = g_hash_table_lookup(leaders, pid);
		gint64 rank = leader && thread->row.tid != thread->row.pid ? leader->rank : NO_RANK;

		g_ascii_string_to_signed(thread->row.rank, 10, 0, INT32_MAX, &rank, NULL);
		thread->rank = rank;
		job->has_ranks |= rank != NO_RANK;
		if (rank != NO_RANK || thread->row.tid == thread->row.pid)
			g_hash_table_insert(leaders, pid, thread);
	}
}

static void read_host(struct job *job, uint32_t host)
{
	guint first = job->threads->len;

	rows_each(thread, row, job->readers[host], .texts = job->texts) {
		struct job_thread *thread =
			keyed_get(job->threads_by_key, key_pair(host, row->id), sizeof(*thread));

		thread->index = job->threads->len;
		thread->host = host;
		thread->row = *row;
		g_ptr_array_add(job->threads, thread);
	}
	spread_ranks(job, first);
	rows_each(task, row, job->readers[host], .texts = job->texts) {
		struct job_task *task =
			keyed_get(job->tasks, key_pair(host, row->id), sizeof(*task));

		task->pid = row->pid;
		task->tid = row->tid;
		task->name = row->name;
	}
}

/* Takes over the reader, which is NULL if it could not be opened. */
static bool add_host(struct job *job, struct reader *reader)
{
	if (!reader)
		return false;
	job->readers[job->hosts] = reader;
	read_host(job, job->hosts++);
	return true;
}

static struct job *create_job(size_t hosts)
{
	struct job *job = g_new0(struct job, 1);

	job->readers = g_new0(struct reader *, hosts);
	job->threads = g_ptr_array_new();
	job->threads_by_key = keyed_table(g_free);
	job->tasks = keyed_table(g_free);
	job->texts = g_string_chunk_new(4 * KIB);
	return job;
}

struct job *job_open(const char *const *paths, GError **error)
{
	size_t hosts = g_strv_length((char **)paths);

	if (hosts > MAX_HOSTS) {
		fail(error, "that is over %d recordings; report on fewer at once", MAX_HOSTS);
		return NULL;
	}
	g_autoptr(job_t) job = create_job(hosts);

	for (size_t host = 0; host < hosts; host++)
		if (!add_host(job, reader_open(paths[host], error)))
			return NULL;
	return job_check(job, error) ? g_steal_pointer(&job) : NULL;
}

struct job *job_open_file(const struct recording_file *file, GError **error)
{
	g_autoptr(job_t) job = create_job(1);

	return add_host(job, reader_open_file(file, error)) && job_check(job, error)
		       ? g_steal_pointer(&job)
		       : NULL;
}

void job_reread(struct job *job)
{
	g_clear_pointer(&job->timeline, job->destroy_timeline);
	g_ptr_array_set_size(job->threads, 0);
	g_hash_table_remove_all(job->threads_by_key);
	for (uint32_t host = 0; host < job->hosts; host++)
		read_host(job, host);
}

void job_close(struct job *job)
{
	g_clear_pointer(&job->paths, g_ptr_array_unref);
	g_clear_pointer(&job->calltree, job->destroy_calltree);
	g_clear_pointer(&job->timeline, job->destroy_timeline);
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
