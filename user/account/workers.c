/*
 * Which threads do the job's work, as opposed to a launcher, a logger, a progress thread or a main
 * thread that only waits. A thread is a worker if it takes part in steps, or is nearly as busy as
 * the busiest. One that is far less busy may be the peer of a bad straggler, or a fast stage of a
 * chain, so its stacks and its pipes decide.
 */
#include "account/roles.h"
#include "account/stages.h"

/* Each is of the busiest thread's load. With less than the first, a thread does next to nothing. */
#define MIN_PEER_SHARE 0.02
#define MIN_POOL_SHARE 0.05

/* If even the busiest thread runs for less of its life, the job's work is to sleep, as for I/O. */
#define MIN_RUNNING_SHARE 0.25

/* Even then, one that runs for less than this share of what the busiest does only naps. */
#define MIN_WAKING_SHARE 0.1

/* Two loads that add up to no more than this may never have overlapped. It allows for noise. */
#define MAX_LOAD_IN_TURNS 1.05

struct choice {
	struct account *account;
	bool by_sleep;
	double most_demand, most_load; /* of the thread that did most */
	struct role *roles;
};

static double load_of(const struct choice *choice, const struct thread_account *thread)
{
	double slept = ratio(thread->lost_ns[LOSS_BLOCKED], (double)span_ns(thread->life));
	/* So little running has too few samples to say how much of it was useful. */
	double ran = ratio(thread->part_ns[PART_RUNNING] + thread->part_ns[PART_PREEMPTED],
			   (double)span_ns(thread->life));
	bool sleep_counts = choice->by_sleep && thread->sleep_seen &&
			    MAX(demand_of(thread), ran) >= MIN_WAKING_SHARE * choice->most_demand;

	return demand_of(thread) + (sleep_counts ? slept : 0);
}

static bool has_load(const struct choice *choice, const struct thread_account *thread, double share)
{
	return thread->in_program && span_ns(thread->life) &&
	       load_of(choice, thread) >= share * choice->most_load;
}

static double load_of_busiest(const struct choice *choice)
{
	double most_ns = 0, its_load = 0;

	array_each(struct thread_account, thread, choice->account->threads) {
		double load = load_of(choice, thread);

		if (thread->in_program && load * (double)span_ns(thread->life) > most_ns) {
			most_ns = load * (double)span_ns(thread->life);
			its_load = load;
		}
	}
	return its_load;
}

/* A main thread may mark the steps, or meet the team at its barrier, and do nothing else. */
static void choose_obvious(struct choice *choice, const GArray *summaries)
{
	array_each(struct thread_summary, summary, summaries) {
		struct thread_account *thread = account_of(choice->account, summary->index);
		bool in_steps = choice->account->by_steps && summary->steps;
		double least = !in_steps ? WORKING_SHARE : thread->is_creator ? MIN_PEER_SHARE : 0;

		thread->has_place = thread->is_worker = has_load(choice, thread, least);
	}
}

static bool is_in_doubt(const struct choice *choice, const struct thread_account *thread)
{
	return !thread->is_worker && has_load(choice, thread, MIN_PEER_SHARE);
}

/* The threads that were started in one function. */
struct group {
	int64_t key; /* the pointer to its name */
	bool has_worker;
	bool is_pool;	  /* one thread started several that have some load */
	uint32_t creator; /* of the last that has */
	bool has_loaded;
};

static GHashTable *group_by_entry(const struct choice *choice)
{
	GHashTable *groups = keyed_table(g_free);

	array_each(struct thread_account, thread, choice->account->threads) {
		const char *entry = choice->roles[thread->thread->index].entry;
		struct group *group = keyed_get(groups, (intptr_t)entry, sizeof(*group));

		group->has_worker |= entry && thread->is_worker;
		if (!entry || thread->is_creator || !has_load(choice, thread, MIN_POOL_SHARE))
			continue;
		group->is_pool |=
			group->has_loaded && group->creator == thread->thread->row.creator;
		group->has_loaded = true;
		group->creator = thread->thread->row.creator;
	}
	return groups;
}

static void choose_peers(struct choice *choice)
{
	g_autoptr(GHashTable) groups = group_by_entry(choice);

	array_each(struct thread_account, thread, choice->account->threads) {
		const struct role *role = &choice->roles[thread->thread->index];
		const struct group *group = keyed_find(groups, (intptr_t)role->entry);

		if (is_in_doubt(choice, thread) &&
		    (role->shares_code || (thread->is_piped && !choice->account->by_steps) ||
		     (!thread->is_creator && (group->has_worker || group->is_pool))))
			thread->has_place = thread->is_worker = true;
	}
}

/* Of the workers that started no others. */
struct team {
	int64_t size;
	double most_load;
};

static struct team team_of(const struct choice *choice)
{
	struct team team = { 0 };
	double most_ns = 0;

	array_each(struct thread_account, thread, choice->account->threads) {
		double work_ns = load_of(choice, thread) * (double)span_ns(thread->life);
		double stretch_ns =
			(double)span_ns(choice->account->stretches[thread->thread->host]);

		if (!thread->is_worker || thread->is_creator)
			continue;
		team.size++;
		if (work_ns > most_ns) {
			most_ns = work_ns;
			team.most_load = ratio(work_ns, stretch_ns);
		}
	}
	return team;
}

/* A main thread that works only between its team's turns adds to the work, but needs no CPU more.
 */
static bool may_take_turns(const struct choice *choice, const struct thread_account *thread,
			   struct team team)
{
	return thread->is_creator && has_load(choice, thread, MIN_PEER_SHARE) &&
	       team.size >= (thread->is_worker ? 2 : 1) &&
	       load_of(choice, thread) + team.most_load <= MAX_LOAD_IN_TURNS;
}

static void choose_leaders(struct choice *choice, const GArray *summaries)
{
	struct team team = team_of(choice);

	array_each(struct thread_summary, summary, summaries) {
		struct thread_account *thread = account_of(choice->account, summary->index);
		bool in_team = choice->account->by_steps && summary->steps && thread->is_worker;

		if (!in_team && may_take_turns(choice, thread, team) &&
		    !choice->roles[summary->index].shares_code) {
			thread->is_worker = true;
			thread->has_place = false;
		}
	}
}

static bool needs_roles(const struct choice *choice)
{
	struct team team = team_of(choice);

	array_each(struct thread_account, thread, choice->account->threads)
		if (is_in_doubt(choice, thread) || may_take_turns(choice, thread, team))
			return true;
	return false;
}

static int by_most_useful(const void *first, const void *second)
{
	const struct thread_account *a = *(void *const *)first, *b = *(void *const *)second;

	return a->useful_ns != b->useful_ns ? COMPARE(b->useful_ns, a->useful_ns)
					    : COMPARE(a->thread->index, b->thread->index);
}

void choose_workers(struct analysis *analysis)
{
	struct account *account = analysis->account;
	struct choice choice = { .account = account };

	choice.most_demand = load_of_busiest(&choice);
	choice.by_sleep = choice.most_demand < MIN_RUNNING_SHARE;
	choice.most_load = load_of_busiest(&choice);
	choose_obvious(&choice, analysis->diagnosis->threads);
	if (needs_roles(&choice)) {
		g_autofree struct role *roles = choice.roles = find_roles(analysis);

		choose_peers(&choice);
		choose_leaders(&choice, analysis->diagnosis->threads);
	}
	array_each(struct thread_account, thread, account->threads)
		if (thread->is_worker)
			g_ptr_array_add(account->workers, thread);
	g_ptr_array_sort(account->workers, by_most_useful);
}
