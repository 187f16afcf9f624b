/* A whole machine or a cgroup holds unrelated programs. The account is of the busiest. */
#include "account/stages.h"

static bool holds_many_programs(const struct job *job)
{
	const char *target = job_run(job, 0)->target;

	return g_str_equal(target, TARGET_TEXT_ALL) || g_str_has_prefix(target, TARGET_TEXT_CGROUP);
}

struct process {
	int64_t key; /* of its host and its PID */
	const char *name;
};

static struct process *process_of(GHashTable *processes, const struct job_thread *thread)
{
	return keyed_get(processes, key_pair(thread->host, thread->row.pid),
			 sizeof(struct process));
}

/* Processes of one name, such as ranks or a server's children, are one program. */
static const char *busiest_program(const struct analysis *analysis, GHashTable *processes)
{
	g_autoptr(GHashTable) running =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	const char *busiest = NULL;
	double most_ns = -1;

	array_each(struct thread_summary, thread, analysis->diagnosis->threads) {
		const char *name =
			process_of(processes, job_thread_at(analysis->job, thread->index))->name;
		double *running_ns = g_hash_table_lookup(running, name);

		if (!running_ns)
			g_hash_table_insert(running, (char *)name, running_ns = g_new0(double, 1));
		*running_ns += (double)thread->times.running_ns;
		if (*running_ns > most_ns) {
			most_ns = *running_ns;
			busiest = name;
		}
	}
	return busiest;
}

void choose_program(struct analysis *analysis)
{
	g_autoptr(GHashTable) processes = keyed_table(g_free);
	const char *program = NULL;

	array_each(struct thread_account, thread, analysis->account->threads) {
		struct process *process = process_of(processes, thread->thread);

		if (!process->name || thread->thread->row.tid == thread->thread->row.pid)
			process->name = thread->thread->row.name;
	}
	if (holds_many_programs(analysis->job))
		program = busiest_program(analysis, processes);
	array_each(struct thread_account, thread, analysis->account->threads)
		thread->in_program =
			!program ||
			g_str_equal(process_of(processes, thread->thread)->name, program);
	analysis->diagnosis->efficiency.program = diagnosis_text(analysis->diagnosis, program);
}
