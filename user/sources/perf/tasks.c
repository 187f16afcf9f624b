#include "sources/perf/tasks.h"

#include "sources/perf/proc.h"

struct task {
	int64_t tid;
	struct who who;
	uint32_t creator;
	enum thread_state state;
	int64_t since_ns, window_end_ns;
	uint64_t settled_ns[PART_COUNT];
	struct other_task preempted_by;
};

struct tasks {
	int64_t start_ns, window_ns;
	GByteArray *out;
	GArray *cpus;
	GHashTable *by_tid;
	GHashTable *last_preempted; /* by CPU, the tid */
	uint32_t last_serial, awake;
	int64_t all_asleep_ns, counted_until_ns;
};

/* From one thread's leaving a CPU to the next one's coming. */
#define MAX_HANDOVER_NS (20 * NS_PER_US)

static const enum part part_of_state[] = { [THREAD_ON_CPU] = PART_RUNNING,
					   [THREAD_RUNNABLE] = PART_PREEMPTED,
					   [THREAD_BLOCKED] = PART_BLOCKED };

struct tasks *tasks_create(int64_t start_ns, int64_t window_ns, GByteArray *out, GArray *cpus)
{
	struct tasks *tasks = g_new(struct tasks, 1);

	*tasks = (struct tasks){ .start_ns = start_ns,
				 .counted_until_ns = start_ns,
				 .window_ns = window_ns,
				 .out = out,
				 .cpus = cpus,
				 .by_tid = keyed_table(g_free),
				 .last_preempted = g_hash_table_new(NULL, NULL) };
	return tasks;
}

void tasks_destroy(struct tasks *tasks)
{
	g_hash_table_unref(tasks->by_tid);
	g_hash_table_unref(tasks->last_preempted);
	g_free(tasks);
}

static void count_awake(struct tasks *tasks, int change, int64_t time_ns)
{
	time_ns = MAX(time_ns, tasks->counted_until_ns);
	if (!tasks->awake)
		tasks->all_asleep_ns += time_ns - tasks->counted_until_ns;
	tasks->counted_until_ns = time_ns;
	tasks->awake += change;
}

int64_t tasks_all_asleep_ns(const struct tasks *tasks)
{
	return tasks->all_asleep_ns;
}

static void send_times(struct tasks *tasks, struct task *task, int64_t time_ns,
		       enum times_reason reason)
{
	struct times_record times = {
		.header = { .kind = RECORD_TIMES, .size_bytes = sizeof(times), .time_ns = time_ns },
		.who = task->who,
		.reason = reason,
		.creator = task->creator,
		.preempted_by = task->preempted_by,
		.since_ns = task->since_ns,
	};

	memcpy(times.settled_ns, task->settled_ns, sizeof(times.settled_ns));
	times.stretch_ns[part_of_state[task->state]] = time_ns - task->since_ns;
	g_byte_array_append(tasks->out, (const guint8 *)&times, sizeof(times));
	task->preempted_by = (struct other_task){ 0 };
	task->window_end_ns =
		time_ns + tasks->window_ns - MAX(time_ns - tasks->start_ns, 0) % tasks->window_ns;
}

static struct task *enrol(struct tasks *tasks, struct moment at, const char *name,
			  enum thread_state state, uint32_t creator)
{
	struct task *task = keyed_get(tasks->by_tid, at.tid, sizeof(*task));

	*task = (struct task){
		.tid = at.tid,
		.who = { .serial = ++tasks->last_serial,
			 .pid = at.pid,
			 .tid = at.tid,
			 .cpu = at.cpu },
		.creator = creator,
		.state = state,
		.since_ns = at.time_ns,
	};
	g_strlcpy(task->who.name, name, sizeof(task->who.name));
	count_awake(tasks, state != THREAD_BLOCKED, at.time_ns);
	send_times(tasks, task, at.time_ns, TIMES_FIRST);
	return task;
}

/* The record of its start may have been lost. */
static struct task *task_at(struct tasks *tasks, struct moment at)
{
	struct task *task = keyed_find(tasks->by_tid, at.tid);
	struct thread_now now = { 0 };

	if (task)
		return task;
	proc_thread_now(at.tid, &now);
	return enrol(tasks, at, now.name, THREAD_ON_CPU, 0);
}

static void settle(struct tasks *tasks, struct task *task, struct moment at,
		   enum thread_state state)
{
	int64_t time_ns = MAX(at.time_ns, task->since_ns);
	enum part part = part_of_state[task->state];

	task->who.cpu = at.cpu;
	if (time_ns >= task->window_end_ns)
		send_times(tasks, task, time_ns, TIMES_WINDOW);
	task->settled_ns[part] += time_ns - task->since_ns;
	if (at.cpu < tasks->cpus->len)
		g_array_index(tasks->cpus, struct cpu_state, at.cpu).part_ns[part] +=
			time_ns - task->since_ns;
	count_awake(tasks, (state != THREAD_BLOCKED) - (task->state != THREAD_BLOCKED), time_ns);
	task->since_ns = time_ns;
	task->state = state;
}

void tasks_adopt(struct tasks *tasks, uint32_t tid, int64_t time_ns)
{
	struct thread_now now;

	if (proc_thread_now(tid, &now))
		enrol(tasks,
		      (struct moment){
			      .pid = now.pid, .tid = tid, .cpu = now.cpu, .time_ns = time_ns },
		      now.name, now.is_awake ? THREAD_ON_CPU : THREAD_BLOCKED, 0);
}

void tasks_fork(struct tasks *tasks, struct moment child, uint32_t parent_tid)
{
	const struct task *parent = keyed_find(tasks->by_tid, parent_tid);

	tasks_exit(tasks, child); /* an earlier one with its id, whose end was lost */
	enrol(tasks, child, parent ? parent->who.name : "", THREAD_RUNNABLE,
	      parent ? parent->who.serial : 0);
}

void tasks_rename(struct tasks *tasks, struct moment at, const char *name)
{
	struct task *task = task_at(tasks, at);

	g_strlcpy(task->who.name, name, sizeof(task->who.name));
}

/* Only the target's own threads are seen to take a CPU. */
static void note_successor(struct tasks *tasks, const struct task *task, struct moment at)
{
	struct task *before = keyed_find(
		tasks->by_tid, GPOINTER_TO_UINT(g_hash_table_lookup(tasks->last_preempted,
								    GUINT_TO_POINTER(at.cpu))));

	if (!before || before == task || before->state != THREAD_RUNNABLE ||
	    at.time_ns - before->since_ns > MAX_HANDOVER_NS)
		return;
	before->preempted_by = (struct other_task){ .pid = task->who.pid, .tid = task->who.tid };
	memcpy(before->preempted_by.name, task->who.name, NAME_BYTES);
}

void tasks_switch(struct tasks *tasks, struct moment at, enum thread_state state)
{
	/* A thread leaves its CPU once more after its end. */
	struct task *task =
		state == THREAD_ON_CPU ? task_at(tasks, at) : keyed_find(tasks->by_tid, at.tid);

	if (!task)
		return;
	/* Then it did not run when we began, or the record of its leaving was lost. */
	if (state == THREAD_ON_CPU && task->state == THREAD_ON_CPU)
		task->state = THREAD_RUNNABLE;
	settle(tasks, task, at, state);
	if (state == THREAD_ON_CPU)
		note_successor(tasks, task, at);
	else if (state == THREAD_RUNNABLE)
		g_hash_table_insert(tasks->last_preempted, GUINT_TO_POINTER(at.cpu),
				    GUINT_TO_POINTER(at.tid));
}

void tasks_exit(struct tasks *tasks, struct moment at)
{
	struct task *task = keyed_find(tasks->by_tid, at.tid);

	if (!task)
		return;
	settle(tasks, task, at, THREAD_BLOCKED);
	send_times(tasks, task, task->since_ns, TIMES_LAST);
	keyed_remove(tasks->by_tid, at.tid);
}

void tasks_sample(struct tasks *tasks, struct moment at, struct sample_record *sample)
{
	struct task *task = task_at(tasks, at);

	settle(tasks, task, at, THREAD_ON_CPU);
	sample->who = task->who;
	sample->others_awake = tasks->awake - 1;
}

void tasks_finish(struct tasks *tasks, int64_t time_ns)
{
	count_awake(tasks, 0, time_ns);
	table_each(struct task, task, tasks->by_tid)
		send_times(tasks, task, MAX(time_ns, task->since_ns), TIMES_WINDOW);
}
