#include "steps/barriers.h"

/* Far more than a thread runs on its way to sleep in a barrier. */
#define FALLING_ASLEEP_NS (200 * NS_PER_US)

struct meeting {
	int64_t which;
	enum level level;
	GArray *arrivals;
};

struct barriers {
	struct emitter *emitter;
	GHashTable *workers;
	GHashTable *meetings[LEVEL_COUNT];
};

static const enum step_source source_of[LEVEL_COUNT] = { [LEVEL_OPENMP] = SOURCE_OPENMP,
							 [LEVEL_PTHREAD] = SOURCE_PTHREAD,
							 [LEVEL_SYMBOL] = SOURCE_SYMBOL,
							 [LEVEL_MPI] = SOURCE_MPI };

static const enum level level_of[] = { [MARK_PTHREAD_BARRIER] = LEVEL_PTHREAD,
				       [MARK_OPENMP_BARRIER] = LEVEL_OPENMP,
				       [MARK_MPI_COLLECTIVE] = LEVEL_MPI,
				       [MARK_NAMED_BARRIER] = LEVEL_SYMBOL };

static void destroy_meeting(void *meeting)
{
	g_array_unref(((struct meeting *)meeting)->arrivals);
	g_free(meeting);
}

struct barriers *barriers_create(struct emitter *emitter, GHashTable *workers)
{
	struct barriers *barriers = g_new0(struct barriers, 1);

	barriers->emitter = emitter;
	barriers->workers = workers;
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		barriers->meetings[level] = keyed_table(destroy_meeting);
	return barriers;
}

void barriers_destroy(struct barriers *barriers)
{
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		g_hash_table_unref(barriers->meetings[level]);
	g_free(barriers);
}

void barriers_forget(struct barriers *barriers, struct worker *worker)
{
	struct meeting *meeting = g_steal_pointer(&worker->meeting);

	worker->released_ns = 0;
	if (!meeting)
		return;
	for (guint i = 0; i < meeting->arrivals->len; i++)
		if (g_array_index(meeting->arrivals, struct arrival, i).worker == worker->id)
			g_array_remove_index_fast(meeting->arrivals, i);
	if (!meeting->arrivals->len)
		keyed_remove(barriers->meetings[meeting->level], meeting->which);
}

void barriers_arrive(struct barriers *barriers, struct worker *worker,
		     const struct mark_record *mark, int64_t which)
{
	enum level level = level_of[mark->kind];
	struct arrival arrival = worker_arrival(worker, level, call_site_of(mark));

	barriers_forget(barriers, worker); /* if we missed its departure */
	struct meeting *meeting = keyed_get(barriers->meetings[level], which, sizeof(*meeting));

	if (!meeting->arrivals)
		meeting->arrivals = array_of(struct arrival);
	meeting->level = level;
	g_array_append_val(meeting->arrivals, arrival);
	worker->meeting = meeting;
	worker->waiting = level;
	worker->calls_symbol |= level == LEVEL_SYMBOL;
	if (level == LEVEL_MPI)
		worker->mpi_job = which;
}

/*
 * A collective over some of the ranks is no barrier of the job, and a call of the user's function
 * that returns with nobody else inside was none either. Such calls are waits within a step.
 */
static bool everyone_came(struct barriers *barriers, const struct meeting *meeting)
{
	if (meeting->level == LEVEL_SYMBOL && meeting->arrivals->len == 1) {
		table_each(struct worker, worker, barriers->workers)
			if (worker->calls_symbol && worker->meeting != meeting)
				return false;
	}
	if (meeting->level != LEVEL_MPI)
		return true;
	g_autoptr(GHashTable) came = g_hash_table_new(NULL, NULL);

	array_each(struct arrival, arrival, meeting->arrivals)
		g_hash_table_add(came, GUINT_TO_POINTER(arrival->pid));
	table_each(struct worker, worker, barriers->workers)
		if (worker->mpi_job == meeting->which &&
		    !g_hash_table_contains(came, GUINT_TO_POINTER(worker->pid)))
			return false;
	return true;
}

static void release(struct barriers *barriers, struct meeting *meeting,
		    const struct mark_record *mark)
{
	struct ending ending = { source_of[meeting->level], .generation = mark->generation,
				 .end_ns = (int64_t)mark->header.time_ns };

	array_each(struct arrival, arrival, meeting->arrivals) {
		struct worker *worker = keyed_find(barriers->workers, arrival->worker);

		worker->meeting = NULL;
		worker->released_ns = ending.end_ns;
		worker->released_generation = ending.generation;
	}
	emit_step(barriers->emitter, meeting->arrivals, &ending);
	keyed_remove(barriers->meetings[meeting->level], meeting->which);
}

bool barriers_depart(struct barriers *barriers, struct worker *worker,
		     const struct mark_record *mark)
{
	enum level level = worker->waiting;

	if (worker->meeting && everyone_came(barriers, worker->meeting))
		release(barriers, worker->meeting, mark);
	worker_advance(worker, mark, worker->released_ns);
	bool met = worker->released_ns && level != NOT_WAITING;

	if (met)
		worker_begin_leg(worker, level, worker->released_ns, worker->released_generation);
	barriers_forget(barriers, worker);
	return met;
}

/* Its own arrival, unless the whole team has met. */
static int64_t inferred_release_ns(struct barriers *barriers, const struct worker *worker)
{
	int64_t time_ns = MAX(worker->released_ns, worker->marked_ns);

	if (worker->meeting && everyone_came(barriers, worker->meeting))
		array_each(struct arrival, arrival, worker->meeting->arrivals)
			time_ns = MAX(time_ns, arrival->time_ns);
	return time_ns;
}

/*
 * If the first arrival that we saw was the last of its meeting, it has been put with the others'
 * next ones, and so would all after it. The next sample outside the call shows that. In a pthread
 * barrier it shows at once, since nobody runs while waiting there.
 */
static bool left_before_the_others_came(struct barriers *barriers, const struct worker *worker,
					const struct mark_record *next)
{
	int64_t waited_ns = inferred_release_ns(barriers, worker) - worker->marked_ns;
	int64_t ran_ns = (int64_t)next->total_ns[PART_RUNNING] - worker->total_ns[PART_RUNNING];
	int64_t idle_ns = (int64_t)next->header.time_ns - worker->marked_ns - ran_ns;
	int64_t left_ns = (int64_t)next->header.time_ns - next->left_wait_us * NS_PER_US;

	if (!worker->meeting)
		return false;
	return left_ns < worker->marked_ns + waited_ns ||
	       (worker->meeting->level == LEVEL_PTHREAD &&
		waited_ns > 2 * idle_ns + FALLING_ASLEEP_NS);
}

bool barriers_infer_departure(struct barriers *barriers, struct worker *worker,
			      const struct mark_record *next)
{
	/* The scheduler has told us how long it slept. For the rest of the wait, it spun. */
	static const enum part ways_to_wait[] = { PART_BLOCKED, PART_RUNNING, PART_PREEMPTED,
						  PART_THROTTLED, PART_STEAL };
	struct mark_record departure = { .who = next->who,
					 .generation = next->generation,
					 .work = next->work };

	if (left_before_the_others_came(barriers, worker, next))
		barriers_forget(barriers, worker);
	int64_t time_ns = inferred_release_ns(barriers, worker);
	int64_t left_ns = time_ns - worker->marked_ns;

	departure.header.time_ns = time_ns;
	for (int part = 0; part < PART_COUNT; part++)
		departure.total_ns[part] = worker->total_ns[part];
	for (size_t i = 0; i < G_N_ELEMENTS(ways_to_wait); i++) {
		enum part part = ways_to_wait[i];
		int64_t waited_ns =
			CLAMP((int64_t)next->total_ns[part] - worker->total_ns[part], 0, left_ns);

		departure.total_ns[part] += waited_ns;
		left_ns -= waited_ns;
	}
	return barriers_depart(barriers, worker, &departure);
}
