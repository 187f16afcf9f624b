/*
 * A whole machine or a cgroup holds unrelated programs, and the account is of the busiest.
 * Processes of one name, such as ranks or a server's children, are one program, with all that they
 * start. But what a process from before the recording starts stands by itself, since that may be a
 * shell.
 */
#include "account/stages.h"

struct process {
	int64_t key; /* of its host and its PID */
	const char *name;
	struct process *root; /* whose name is that of its program */
	bool is_new;
};

static bool holds_many_programs(const struct job *job)
{
	const char *target = job_run(job, 0)->target;

	return g_str_equal(target, TARGET_TEXT_ALL) || g_str_has_prefix(target, TARGET_TEXT_CGROUP);
}

static struct process *process_of(GHashTable *processes, const struct job_thread *thread)
{
	return keyed_get(processes, key_pair(thread->host, thread->row.pid),
			 sizeof(struct process));
}

static const struct job_thread *creator_of(const struct job *job, const struct job_thread *thread)
{
	return job_thread(job, thread->host, thread->row.creator);
}

/* Threads are in the order of their births, so a creator's process is known by then. */
static void add_to_process(const struct job *job, GHashTable *processes,
			   const struct job_thread *thread)
{
	struct process *process = process_of(processes, thread);
	const struct job_thread *creator = creator_of(job, thread);

	if (!process->name || thread->row.tid == thread->row.pid)
		process->name = thread->row.name;
	if (process->root)
		return;
	process->root = process;
	if (!creator || creator->row.pid == thread->row.pid)
		return;
	const struct process *parent = process_of(processes, creator);

	process->is_new = true;
	if (parent->is_new)
		process->root = parent->root;
}

static const char *program_of(GHashTable *processes, const struct job_thread *thread)
{
	return process_of(processes, thread)->root->name;
}

static const char *busiest_program(const struct analysis *analysis, GHashTable *processes)
{
	g_autoptr(GHashTable) running =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	const char *busiest = NULL;
	double most_ns = -1;

	array_each(struct thread_summary, thread, analysis->diagnosis->threads) {
		const char *name =
			program_of(processes, job_thread_at(analysis->job, thread->index));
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

/* A thread whose birth was not seen is taken to come from its process's main thread. */
static void mark_creators(const struct job *job, struct account *account)
{
	g_autoptr(GHashTable) threaded = keyed_table(g_free);

	array_each(struct thread_account, thread, account->threads) {
		const struct job_thread *own = thread->thread, *creator = creator_of(job, own);

		if (creator)
			account_of(account, creator->index)->is_creator = true;
		else if (own->row.tid != own->row.pid)
			keyed_get(threaded, key_pair(own->host, own->row.pid), sizeof(int64_t));
	}
	array_each(struct thread_account, thread, account->threads)
		if (keyed_find(threaded, key_pair(thread->thread->host, thread->thread->row.tid)))
			thread->is_creator = true;
}

void choose_program(struct analysis *analysis)
{
	g_autoptr(GHashTable) processes = keyed_table(g_free);
	const char *program = NULL;

	if (holds_many_programs(analysis->job)) {
		array_each(struct thread_account, thread, analysis->account->threads)
			add_to_process(analysis->job, processes, thread->thread);
		program = busiest_program(analysis, processes);
	}
	array_each(struct thread_account, thread, analysis->account->threads)
		thread->in_program =
			!program || g_str_equal(program_of(processes, thread->thread), program);
	array_each(struct thread_summary, thread, analysis->diagnosis->threads)
		account_of(analysis->account, thread->index)->in_program &= !thread->launches;
	analysis->diagnosis->efficiency.program = diagnosis_text(analysis->diagnosis, program);
	mark_creators(analysis->job, analysis->account);
}
