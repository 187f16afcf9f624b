/*
 * A thread's records lie in the rings of all the CPUs that it has run on. So they wait here until
 * every ring has been read past their time, and are then taken in order.
 */
#include "sources/perf/source.h"

#include <sys/epoll.h>
#include <unistd.h>

#include "sources/perf/events.h"
#include "sources/perf/samples.h"
#include "sources/perf/tasks.h"
#include "sources/sideband.h"

/* A record is stamped a moment before it shows in its ring. */
#define ORDERING_SLACK_NS (2 * NS_PER_MS)

/* From the first a drain is due. Past the second, the rings fill up and count what they lose. */
#define DRAIN_BYTES (4 * MIB)
#define MAX_WAITING_BYTES (64 * MIB)

/* Of the target's running time. Less than this may only be on its way to us. */
#define NOTABLE_UNSEEN_SHARE 0.05

struct waiting {
	struct moment at;
	enum thread_state state; /* of a switch */
	uint32_t type;
	void *record; /* a struct sample_record, or a copy of perf's event; NULL for a switch */
};

struct perf {
	const struct capture_options *options;
	struct perf_events events;
	struct sampled *sampled;
	struct sideband *sideband;
	struct tasks *tasks;
	GArray *waiting;
	size_t waiting_bytes;
	GByteArray *out;
	GArray *cpus;
	int64_t start_ns, stop_ns;
	uint64_t room[PERF_EVENT_WORDS];
};

struct task_event {
	struct perf_event_header header;
	uint32_t pid, parent_pid, tid, parent_tid;
};

struct comm_event {
	struct perf_event_header header;
	uint32_t pid, tid;
	char name[];
};

static const struct requirement requirements[] = {
	{ .what = "we may sample our own processes", .check = perf_events_check, .needed = true },
	{ 0 },
};

static bool is_allowed(const struct capture_options *options, GError **error)
{
	if (options->target->kind != TARGET_PIDS)
		return fail(error, "perf events alone cannot follow a cgroup or the whole machine; "
				   "give -p PID or -- COMMAND");
	return perf_events_check(error);
}

static void waiting_clear(void *waiting)
{
	g_free(((struct waiting *)waiting)->record);
}

static void close_perf(void *state)
{
	struct perf *perf = state;

	perf_events_close(&perf->events);
	g_clear_pointer(&perf->tasks, tasks_destroy);
	sampled_destroy(perf->sampled);
	sideband_destroy(perf->sideband);
	g_array_unref(perf->waiting);
	g_byte_array_unref(perf->out);
	g_array_unref(perf->cpus);
	g_free(perf);
}

static void *open_perf(const struct capture_options *options, int epoll_fd, GError **error)
{
	struct perf *perf = g_new0(struct perf, 1);
	struct epoll_event ready = { .events = EPOLLIN | EPOLLET };

	perf->options = options;
	perf->sampled = sampled_create();
	perf->sideband = sideband_create(0);
	perf->waiting = array_of(struct waiting);
	g_array_set_clear_func(perf->waiting, waiting_clear);
	perf->out = g_byte_array_new();
	perf->cpus = array_of(struct cpu_state);
	if (!perf_events_open(&perf->events, options, error)) {
		close_perf(perf);
		return NULL;
	}
	array_each(struct cpu_rings, rings, perf->events.rings) {
		g_array_set_size(perf->cpus, rings->cpu + 1);
		if (rings->samples.page && rings->others.page) {
			epoll_ctl(epoll_fd, EPOLL_CTL_ADD, rings->samples.fd, &ready);
			epoll_ctl(epoll_fd, EPOLL_CTL_ADD, rings->others.fd, &ready);
		}
	}
	return perf;
}

static struct capture_start start(void *state)
{
	struct perf *perf = state;

	perf->start_ns = now_ns();
	perf->tasks = tasks_create(perf->start_ns, perf->options->window_ns, perf->out, perf->cpus);
	perf_events_enable(&perf->events, true);
	array_each(uint32_t, tid, perf->events.tids)
		tasks_adopt(perf->tasks, *tid, perf->start_ns);
	return (struct capture_start){ .counted_from_ns = perf->start_ns,
				       .sampled_from_ns = perf->start_ns };
}

/* Perf puts the ids and the time of whoever caused it at the end of each. */
static void hold_other(struct perf *perf, const struct perf_event_header *event,
		       struct waiting *held)
{
	const uint32_t *ids =
		(const uint32_t *)(const void *)event + event->size / sizeof(uint32_t) - 4;

	held->at = (struct moment){ .pid = ids[0],
				    .tid = ids[1],
				    .cpu = held->at.cpu,
				    .time_ns = (int64_t)perf_event_time_ns(event) };
	held->state = !(event->misc & PERF_RECORD_MISC_SWITCH_OUT)	  ? THREAD_ON_CPU
		      : event->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_RUNNABLE
									  : THREAD_BLOCKED;
	if (event->type != PERF_RECORD_SWITCH)
		held->record = g_memdup2(event, event->size);
	/* At once, since the next sample needs to know. */
	if (event->type == PERF_RECORD_COMM && event->misc & PERF_RECORD_MISC_COMM_EXEC)
		sampled_forget(perf->sampled, ids[0]);
	else if (event->type == PERF_RECORD_FORK &&
		 ((const struct task_event *)event)->pid != ids[0])
		sampled_fork(perf->sampled, ((const struct task_event *)event)->pid, ids[0]);
}

static void read_ring(struct perf *perf, struct perf_ring *ring, int cpu, bool of_samples)
{
	struct cpu_state *counts = &g_array_index(perf->cpus, struct cpu_state, cpu);

	for (const struct perf_event_header *event;
	     ring->page && perf->waiting_bytes < MAX_WAITING_BYTES &&
	     (event = perf_ring_peek(ring, perf->room));
	     perf_ring_pass(ring, event)) {
		struct waiting held = { .at.cpu = cpu, .type = event->type };

		if (event->type == PERF_RECORD_SAMPLE) {
			struct sample_record *sample = held.record =
				sampled_take(perf->sampled, event, perf->out);

			held.at = (struct moment){ .pid = sample->who.pid,
						   .tid = sample->who.tid,
						   .cpu = cpu,
						   .time_ns = (int64_t)sample->header.time_ns };
			perf->waiting_bytes += sample->header.size_bytes;
		} else if (!of_samples) {
			hold_other(perf, event, &held);
			perf->waiting_bytes += event->size;
		} else {
			uint64_t lost = event->type == PERF_RECORD_LOST
						? ((const uint64_t *)(const void *)event)[2]
						: 0;

			counts->taken += lost;
			counts->lost_samples += lost;
			continue;
		}
		g_array_append_val(perf->waiting, held);
	}
}

static bool collect(void *state)
{
	struct perf *perf = state;

	array_each(struct cpu_rings, rings, perf->events.rings) {
		read_ring(perf, &rings->others, rings->cpu, false);
		read_ring(perf, &rings->samples, rings->cpu, true);
	}
	return perf->waiting_bytes > DRAIN_BYTES;
}

static void take_other(struct perf *perf, const struct waiting *held)
{
	const struct task_event *task = held->record;
	const struct comm_event *comm = held->record;
	struct moment at = { .pid = task->pid,
			     .tid = held->type == PERF_RECORD_COMM ? comm->tid : task->tid,
			     .cpu = held->at.cpu,
			     .time_ns = held->at.time_ns };

	sideband_take(perf->sideband, held->record);
	if (held->type == PERF_RECORD_FORK &&
	    (perf->options->target->follow_children || task->pid == task->parent_pid))
		tasks_fork(perf->tasks, at, task->parent_tid);
	else if (held->type == PERF_RECORD_COMM)
		tasks_rename(perf->tasks, at, comm->name);
	else if (held->type == PERF_RECORD_EXIT)
		tasks_exit(perf->tasks, at);
	if (held->type == PERF_RECORD_EXIT && at.pid == at.tid)
		sampled_forget(perf->sampled, at.pid);
}

/* Children inherit the events, whether they are wanted or not. */
static bool is_wanted(const struct target *target, uint32_t pid)
{
	array_each(uint32_t, named, target->pids)
		if (*named == pid)
			return true;
	return target->follow_children;
}

static void take(struct perf *perf, const struct waiting *held)
{
	struct sample_record *sample = held->record;

	if (held->type != PERF_RECORD_LOST &&
	    ((int32_t)held->at.tid <= 0 || !is_wanted(perf->options->target, held->at.pid)))
		return;
	if (held->type == PERF_RECORD_SWITCH) {
		tasks_switch(perf->tasks, held->at, held->state);
	} else if (held->type == PERF_RECORD_SAMPLE) {
		tasks_sample(perf->tasks, held->at, sample);
		sample->round = (held->at.time_ns - perf->start_ns) /
				(NS_PER_S / perf->options->frequency_hz);
		g_array_index(perf->cpus, struct cpu_state, held->at.cpu).taken++;
		g_byte_array_append(perf->out, held->record, sample->header.size_bytes);
	} else {
		take_other(perf, held);
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct waiting *)a)->at.time_ns,
		       ((const struct waiting *)b)->at.time_ns);
}

/* What it ran on CPUs with no ring counts as samples that were never read. */
static void count_unseen(struct perf *perf)
{
	int64_t all_ns = perf_events_running_ns(&perf->events), unseen_ns = all_ns;

	array_each(struct cpu_state, cpu, perf->cpus)
		unseen_ns -= (int64_t)cpu->part_ns[PART_RUNNING];
	if ((double)unseen_ns <=
	    NOTABLE_UNSEEN_SHARE * (double)all_ns + (double)perf->options->window_ns)
		return;
	g_array_index(perf->cpus, struct cpu_state, 0).taken +=
		unseen_ns / (NS_PER_S / perf->options->frequency_hz);
	warn_once("the target left the CPUs that it was bound to, and there was too little locked "
		  "memory to watch the others; raise the limit with ulimit -l");
}

static void drain(void *state, struct batch *batch, G_GNUC_UNUSED size_t max_bytes)
{
	struct perf *perf = state;
	int64_t until_ns = batch->last ? INT64_MAX : batch->drained_ns - ORDERING_SLACK_NS;
	guint taken = 0;

	collect(perf);
	g_array_sort(perf->waiting, by_time);
	for (; taken < perf->waiting->len &&
	       g_array_index(perf->waiting, struct waiting, taken).at.time_ns <= until_ns;
	     taken++)
		take(perf, &g_array_index(perf->waiting, struct waiting, taken));
	g_array_remove_range(perf->waiting, 0, taken);
	perf->waiting_bytes = 0;
	if (batch->last) {
		tasks_finish(perf->tasks, perf->stop_ns);
		count_unseen(perf);
	}
	g_byte_array_append(batch->records, perf->out->data, perf->out->len);
	g_byte_array_set_size(perf->out, 0);
	g_array_append_vals(batch->cpus, perf->cpus->data, perf->cpus->len);
	batch->all_asleep_ns = tasks_all_asleep_ns(perf->tasks);
	batch->ring_bytes = (int64_t)(perf->events.plan.sample_bytes * perf->events.rings->len);
	sideband_drain(perf->sideband, until_ns, batch->sideband);
}

static bool stop(void *state)
{
	struct perf *perf = state;

	perf_events_enable(&perf->events, false);
	perf->stop_ns = now_ns();
	return true;
}

static void set_walker(void *perf, uint32_t pid, const struct walker *walker)
{
	sampled_set_walker(((struct perf *)perf)->sampled, pid, walker);
}

const struct event_source perf_source = {
	.name = "perf",
	.gives = "your own processes, with whole stacks, the account, and findings from samples",
	.requirements = requirements,
	.is_allowed = is_allowed,
	.open = open_perf,
	.close = close_perf,
	.start = start,
	.collect = collect,
	.drain = drain,
	.stop = stop,
	.set_walker = set_walker,
};
