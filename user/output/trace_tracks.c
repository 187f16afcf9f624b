#include "output/trace_tracks.h"

/* No kernel gives out an id this high, so ours cannot be taken for real ones. */
#define FIRST_MADE_UP_ID ((json_int_t)5000000)

/* As many steps as the recorder keeps open at once. Beyond them, a slice loses its start. */
#define MAX_LANES 64

/* A thread has a track for each source of steps, and this one. */
#define FRAGMENT_TRACK SOURCE_COUNT

struct process {
	int64_t key;
	json_int_t pid;
};

struct leader {
	int64_t key; /* of its host and PID */
	const char *name;
};

struct lane {
	json_int_t tid;
	json_int_t free_us;
};

struct track {
	int64_t key;
	struct lane lanes[MAX_LANES];
};

struct tracks {
	const struct job *job;
	struct json_list *events;
	GHashTable *leaders, *processes, *of_steps, *of_threads;
	GHashTable *taken_pids, *taken_tids;
	json_int_t next_id;
};

struct tracks *tracks_create(const struct job *job, struct json_list *events)
{
	struct tracks *tracks = g_new(struct tracks, 1);

	*tracks = (struct tracks){ job,
				   events,
				   keyed_table(g_free),
				   keyed_table(g_free),
				   keyed_table(g_free),
				   keyed_table(g_free),
				   g_hash_table_new(NULL, NULL),
				   g_hash_table_new(NULL, NULL),
				   FIRST_MADE_UP_ID };
	for (guint i = 0; i < job->threads->len; i++) {
		const struct job_thread *thread = job_thread_at(job, i);

		if (thread->row.tid != thread->row.pid)
			continue;
		struct leader *leader = keyed_get(
			tracks->leaders, key_pair(thread->host, thread->row.pid), sizeof(*leader));

		leader->name = leader->name ?: thread->row.name;
	}
	return tracks;
}

void tracks_destroy(struct tracks *tracks)
{
	g_hash_table_unref(tracks->leaders);
	g_hash_table_unref(tracks->processes);
	g_hash_table_unref(tracks->of_steps);
	g_hash_table_unref(tracks->of_threads);
	g_hash_table_unref(tracks->taken_pids);
	g_hash_table_unref(tracks->taken_tids);
	g_free(tracks);
}

/* The real one, unless another host or track has it. */
static json_int_t claim_id(struct tracks *tracks, GHashTable *taken, uint32_t real)
{
	return real && real < FIRST_MADE_UP_ID && g_hash_table_add(taken, GUINT_TO_POINTER(real))
		       ? real
		       : tracks->next_id++;
}

static void put_name(struct tracks *tracks, const char *what, struct slot slot, const char *name)
{
	json_list_put(tracks->events,
		      json_pack("{ss ss sI sI s{ss}}", "ph", "M", "name", what, "pid", slot.pid,
				"tid", slot.tid, "args", "name", name));
}

static const char *process_name(const struct tracks *tracks, const struct job_thread *member)
{
	const struct leader *leader =
		keyed_find(tracks->leaders, key_pair(member->host, member->row.pid));

	return leader ? leader->name : member->row.name;
}

/* A host's steps belong to none of its processes, and get one of their own. */
static json_int_t process_of(struct tracks *tracks, const struct episode *episode)
{
	const struct job_thread *thread = episode->thread;
	struct process *process = keyed_get(
		tracks->processes, key_pair(episode->host, thread ? thread->row.pid : UINT32_MAX),
		sizeof(*process));

	if (process->pid)
		return process->pid;
	g_autoptr(GString) name = g_string_new(thread ? process_name(tracks, thread) : "steps");

	process->pid = claim_id(tracks, tracks->taken_pids, thread ? thread->row.pid : 0);
	if (thread && process->pid != thread->row.pid)
		g_string_append_printf(name, " %u", thread->row.pid);
	if (thread && thread->rank != NO_RANK)
		g_string_append_printf(name, " (rank %" PRId64 ")", thread->rank);
	if (tracks->job->hosts > 1)
		g_string_append_printf(name, " on %s", job_run(tracks->job, episode->host)->host);
	put_name(tracks, "process_name", (struct slot){ .pid = process->pid }, name->str);
	return process->pid;
}

static json_int_t add_lane(struct tracks *tracks, const struct episode *episode, struct slot slot)
{
	const struct job_thread *thread = episode->thread;
	const char *holds = episode->site ? step_source_names[episode->site->source] : "fragments";
	bool plain = thread && episode->site && !episode->inner;
	g_autofree char *name = NULL;

	slot.tid = claim_id(tracks, tracks->taken_tids, plain ? thread->row.tid : 0);
	if (thread && slot.tid == thread->row.tid)
		name = g_strdup(thread->row.name);
	else if (thread)
		name = g_strdup_printf("%s %u: %s", thread->row.name, thread->row.tid, holds);
	put_name(tracks, "thread_name", slot, name ? name : holds);
	return slot.tid;
}

static struct track *track_of(struct tracks *tracks, const struct episode *episode)
{
	const struct site_row *site = episode->site;
	uint32_t holds = site ? site->source : FRAGMENT_TRACK;

	if (episode->thread)
		return keyed_get(tracks->of_threads, key_pair(episode->thread->index, holds),
				 sizeof(struct track));
	return keyed_get(tracks->of_steps,
			 key_pair(episode->host * SOURCE_COUNT + holds, site ? site->team : 0),
			 sizeof(struct track));
}

/* Whole microseconds: with fractions, a viewer's rounding would make neighbours overlap. */
struct slot tracks_place(struct tracks *tracks, const struct episode *episode)
{
	struct slot slot = { process_of(tracks, episode), 0, episode->begin_ns / NS_PER_US,
			     episode->end_ns / NS_PER_US };

	if (episode->kind == EPISODE_READING)
		return slot;
	struct track *track = track_of(tracks, episode);
	struct lane *lane = track->lanes;

	while (lane < track->lanes + MAX_LANES - 1 && lane->free_us > slot.begin_us)
		lane++;
	if (!lane->tid)
		lane->tid = add_lane(tracks, episode, slot);
	slot.tid = lane->tid;
	slot.begin_us = MAX(slot.begin_us, lane->free_us);
	slot.end_us = lane->free_us = MAX(slot.end_us, slot.begin_us);
	return slot;
}
