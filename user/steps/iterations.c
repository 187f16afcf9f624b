#include "steps/iterations.h"

#include "steps/lockstep.h"

/* A shorter loop is a part of start-up, or of one turn of a longer loop. */
#define MIN_LOOP_NS (200 * NS_PER_MS)
#define MIN_TURNS 12

/* In a job that has ended without one. */
#define MIN_LAST_TURNS 4

#define SEARCH_GAP_NS (100 * NS_PER_MS)

/* The calls that a job's ranks keep. */
#define ROOM_FOR_CALLS (256 * 1024)
#define MIN_ROOM_OF_RANK 256
#define MAX_ROOM_OF_RANK 4096

struct job {
	int64_t key;
	enum step_source source;
	GPtrArray *ranks; /* of struct rank */
	guint live_ranks;
	struct lockstep lockstep;
	int64_t searched_ns;
	bool has_looped;

	/* Where barriers serve, the loop is followed only to tell when it is over. */
	bool needs_turns;
	int64_t barriers_lead_ns; /* the time in such loops, less that in others since */
	bool writes;
};

struct iterations {
	struct emitter *emitter;
	enum iteration_use use;
	GHashTable *jobs;
	int64_t next_number;
};

static void destroy_job(void *pointer)
{
	struct job *job = pointer;

	lockstep_clear(&job->lockstep);
	g_ptr_array_unref(job->ranks);
	g_free(job);
}

struct iterations *iterations_create(struct emitter *emitter, enum iteration_use use)
{
	struct iterations *iterations = g_new(struct iterations, 1);

	*iterations = (struct iterations){ .emitter = emitter,
					   .use = use,
					   .jobs = keyed_table(destroy_job) };
	return iterations;
}

void iterations_destroy(struct iterations *iterations)
{
	g_hash_table_unref(iterations->jobs);
	g_free(iterations);
}

void iterations_stop(struct iterations *iterations)
{
	iterations->use = ITERATIONS_NEVER;
}

static struct rank *rank_at(const struct job *job, guint index)
{
	return job->ranks->pdata[index];
}

/* A job that spends most of its time between barriers keeps them, whatever it does at the end. */
static void write_steps(struct iterations *iterations, struct job *job)
{
	struct ending ending = { .source = job->source };

	while (lockstep_next(&job->lockstep, &ending)) {
		int64_t length_ns = ending.end_ns - ending.start_ns, missed = job->lockstep.missed;

		job->barriers_lead_ns += job->needs_turns ? -length_ns : length_ns;
		job->writes |= job->barriers_lead_ns < 0;
		if (!job->writes)
			continue;
		iterations->emitter->sink->steps_left_out += missed;
		ending.number = iterations->next_number += missed;
		iterations->next_number++;
		emit_step(iterations->emitter, job->lockstep.arrivals, &ending);
	}
}

static void leave_loop(struct iterations *iterations, struct job *job)
{
	GPtrArray *ranks = job->lockstep.ranks;

	for (guint i = 0; i < ranks->len; i++)
		rank_end_last_turn(ranks->pdata[i]);
	lockstep_recount(&job->lockstep);
	write_steps(iterations, job);
	for (guint i = 0; i < ranks->len; i++)
		rank_leave_loop(ranks->pdata[i]);
	g_ptr_array_set_size(ranks, 0);
}

static struct rank *busiest_rank(const struct job *job, int64_t least_calls)
{
	struct rank *busiest = NULL;
	int64_t most_ns = -1;

	for (guint i = 0; i < job->ranks->len; i++) {
		struct rank *rank = rank_at(job, i);
		int64_t work_ns = rank->calls->len >= least_calls ? rank_work_ns(rank) : -1;

		busiest = work_ns > most_ns ? rank : busiest;
		most_ns = MAX(most_ns, work_ns);
	}
	return busiest;
}

/* The calls in the loop's time at which a rank waited for some of the others. */
static int64_t exchanges_in(const struct rank *rank, const struct loop *loop)
{
	int64_t count = 0;

	array_each(struct call, call, rank->calls)
		count += call->arrive_ns >= loop->from_ns && call->arrive_ns < loop->until_ns &&
			 !call->is_barrier && !call->is_rooted;
	return count;
}

/* Takes the lead's loop for the job's, if most ranks go through it. */
static void enter_loop(struct iterations *iterations, struct job *job, const struct rank *leader,
		       const struct loop *lead)
{
	g_autofree struct loop *loops = g_new0(struct loop, job->ranks->len);
	g_autoptr(GHashTable) processes = g_hash_table_new(NULL, NULL);
	int64_t followers = 0, exchanges = 0;

	for (guint i = 0; i < job->ranks->len; i++) {
		const struct rank *rank = rank_at(job, i);

		g_hash_table_add(processes, GUINT_TO_POINTER(rank->pid));
		if (rank == leader)
			loops[i] = *lead;
		else if (!loop_follow(rank->calls, lead, lockstep_slack(job->ranks->len),
				      &loops[i]))
			continue;
		followers++;
		exchanges += exchanges_in(rank, lead);
	}
	if (2 * followers <= g_hash_table_size(processes))
		return;
	leave_loop(iterations, job);
	job->has_looped = true;
	job->needs_turns =
		iterations->use == ITERATIONS_ALWAYS || 4 * exchanges >= followers * lead->turns;
	for (guint i = 0; i < job->ranks->len; i++) {
		if (!loops[i].turns)
			continue;
		rank_enter_loop(rank_at(job, i), &loops[i]);
		g_ptr_array_insert(job->lockstep.ranks, rank_at(job, i) == leader ? 0 : -1,
				   rank_at(job, i));
	}
	lockstep_recount(&job->lockstep);
	write_steps(iterations, job);
}

/* `at_once` is for when no longer span of calls is to be had. */
static void search(struct iterations *iterations, struct job *job, int64_t turns, bool at_once)
{
	const struct rank *leader = busiest_rank(job, turns);
	struct loop_demands demands = { .turns = turns, .span_ns = MIN_LOOP_NS };
	struct loop loop;

	if (!leader)
		return;
	if (at_once)
		demands.span_ns = MIN(MIN_LOOP_NS, rank_span_ns(leader) / 2);
	if (loop_find(leader->calls, demands, &loop))
		enter_loop(iterations, job, leader, &loop);
}

static void drop_ended_ranks(struct job *job, int64_t before_ns)
{
	for (guint i = job->ranks->len; i--;) {
		const struct rank *rank = rank_at(job, i);
		guint calls = rank->calls->len;

		if (rank->ended && !rank->loops &&
		    (!calls ||
		     g_array_index(rank->calls, struct call, calls - 1).arrive_ns < before_ns))
			g_ptr_array_remove_index(job->ranks, i);
	}
}

static struct job *job_of(struct iterations *iterations, struct worker *worker,
			  const struct mark_record *mark)
{
	if (worker->rank)
		return keyed_find(iterations->jobs, worker->rank->job);
	int64_t key = MARK_IS_MPI(mark->kind) ? (int64_t)mark->key[0] : 0;
	struct job *job = keyed_get(iterations->jobs, key, sizeof(*job));

	if (!job->ranks) {
		job->source = MARK_IS_MPI(mark->kind) ? SOURCE_MPI : SOURCE_SYMBOL;
		job->ranks = g_ptr_array_new_with_free_func(rank_destroy);
		lockstep_init(&job->lockstep);
	}
	drop_ended_ranks(job, worker->marked_ns - NS_PER_S);
	worker->rank = rank_create(worker);
	worker->rank->job = key;
	g_ptr_array_add(job->ranks, worker->rank);
	job->live_ranks++;
	return job;
}

void iterations_call(struct iterations *iterations, struct worker *worker,
		     const struct mark_record *mark)
{
	struct call call = { .site = call_site_of(mark),
			     .cpu = worker->cpu,
			     .may_be_barrier = mark->kind == MARK_MPI_COLLECTIVE,
			     .is_rooted = mark->kind == MARK_MPI_WAIT,
			     .arrive_ns = worker->marked_ns,
			     .leg = worker->legs[LEVEL_CALL] };

	worker->legs[LEVEL_CALL].generation = 0;
	if (iterations->use == ITERATIONS_NEVER)
		return;
	struct job *job = job_of(iterations, worker, mark);
	struct rank *rank = worker->rank;
	guint room = CLAMP(ROOM_FOR_CALLS / job->ranks->len, MIN_ROOM_OF_RANK, MAX_ROOM_OF_RANK);

	if (call.leg.generation != mark->generation)
		call.leg.generation = 0;
	lockstep_add_call(&job->lockstep, rank, &call, room);
	rank->in_call = true;
	write_steps(iterations, job);
	if (rank->loops && lockstep_is_broken(&job->lockstep, rank))
		leave_loop(iterations, job);

	/* Many calls with no turn among them may be those of a phase with a loop of its own. */
	bool full = rank->calls->len == room;

	if ((!rank->loops && job->lockstep.ranks->len) || rank->calls->len < MIN_TURNS ||
	    (!full && (rank_span_ns(rank) < MIN_LOOP_NS ||
		       call.arrive_ns < job->searched_ns + SEARCH_GAP_NS)))
		return;
	job->searched_ns = call.arrive_ns;
	search(iterations, job, MIN_TURNS, full);
}

void iterations_return(struct worker *worker, uint32_t generation, bool met)
{
	struct rank *rank = worker->rank;

	if (!rank || !rank->in_call)
		return;
	rank->in_call = false;
	worker_begin_leg(worker, LEVEL_CALL, worker->marked_ns, generation);
	if (!rank->calls->len)
		return;
	struct call *call = &g_array_index(rank->calls, struct call, rank->calls->len - 1);

	call->depart_ns = worker->marked_ns;
	call->is_barrier = call->may_be_barrier && met;
}

void iterations_forget(struct iterations *iterations, struct worker *worker)
{
	struct rank *rank = g_steal_pointer(&worker->rank);
	struct job *job = rank ? keyed_find(iterations->jobs, rank->job) : NULL;

	if (!job)
		return;
	rank->ended = true;
	if (--job->live_ranks)
		return;
	if (iterations->use != ITERATIONS_NEVER) {
		search(iterations, job, job->has_looped ? MIN_TURNS : MIN_LAST_TURNS,
		       !job->has_looped);
		leave_loop(iterations, job);
	}
	keyed_remove(iterations->jobs, job->key);
}
