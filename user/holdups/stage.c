/*
 * The slowest stage of a chain. Its threads hardly ever wait, and run code of their own. The others
 * work a little at a time throughout, and wait for it at a queue or a pipe.
 */
#include <string.h>

#include "base/text.h"
#include "holdups/busiest.h"
#include "holdups/kinds.h"
#include "model/calltree.h"

/* Of the stretch. A slowest stage waits only as the chain fills and drains. */
#define MIN_BUSY 0.8

/* Of a function's samples for it to be the stage's, and of the stage's in such functions. */
#define OWN_CODE 0.9
#define MIN_OWN_SHARE 0.8

/* The others are at work in at least MIN_PERIODS of this many equal parts of the stretch. */
#define PERIODS 8
#define MIN_PERIODS 6

/* A light stage has too few samples to fall in so many. Five reach three, 97 times in 100. */
#define FEWEST_PERIODS 3
#define SAMPLES_PER_FURTHER_PERIOD 10

/* So many of the others' waits are looked at. */
#define WAITS_ASKED 32

struct chain {
	struct search *search;
	const struct company *company;
	const struct busiest *slowest;
	bool *chosen; /* its works */
};

static bool others_work_throughout(const struct chain *chain)
{
	unsigned periods = 0;
	int samples = 0;

	array_each(struct work, work, chain->company->works) {
		if (chain->slowest->holds[work->thread])
			continue;
		periods |= 1U << (int)CLAMP(work->when * PERIODS, 0, PERIODS - 1);
		samples++;
	}
	return __builtin_popcount(periods) >=
	       MIN(FEWEST_PERIODS + samples / SAMPLES_PER_FURTHER_PERIOD, MIN_PERIODS);
}

/* A main thread that takes turns with its workers waits while they work. A stage works on. */
static bool works_meanwhile(const struct chain *chain)
{
	return chain->slowest->busy >= MIN_BUSY &&
	       1 - chain->slowest->busy < chain->slowest->next_busy / 2;
}

static bool runs_own_code(const struct chain *chain)
{
	const struct search *search = chain->search;
	g_autofree struct vote *votes = vote_on_threads(search, chain->slowest->holds);
	g_autofree bool *own = no_works(search);

	split_by_code(chain->company, search->code, votes, OWN_CODE, own);
	for (guint i = 0; i < chain->company->works->len; i++)
		own[i] &= chain->chosen[i];
	return time_in(chain->company, own, chain->slowest->count).share >=
	       MIN_OWN_SHARE * time_in(chain->company, chain->chosen, chain->slowest->count).share;
}

/* Not the one from which a pool takes its tasks. */
static bool names_a_queue(const struct calltree *tree, uint32_t node)
{
	bool found = false;

	for (; frame_is_code(calltree_frame(tree, node)); node = calltree_parent(tree, node)) {
		g_autofree char *name = g_ascii_strdown(calltree_frame(tree, node)->name, -1);
		bool is_queue = name_matches(g_strdelimit(name, "/", '.'),
					     "*queue* *fifo* *channel* *pipe*");

		if (found && !is_queue)
			return !name_matches(name, "*pool* *executor*");
		found = is_queue && !strstr(name, "synchronizer");
	}
	return found;
}

/*
 * Workers of one team share the loop in which they wait, and stages have one each. Where one loop
 * runs every stage, only a name can tell a queue from a barrier.
 */
static bool others_wait_at_a_queue(const struct chain *chain)
{
	const struct calltree *tree = job_calltree(chain->search->analysis->job);
	const GArray *waits = chain->company->waits;
	int lead = 0;

	for (guint i = 0; i < waits->len; i += 1 + waits->len / WAITS_ASKED) {
		const struct work *wait = &g_array_index(waits, struct work, i);

		if (!chain->slowest->holds[wait->thread])
			lead += names_a_queue(tree, wait->node) ||
						waits_in_own_loop(chain->search->code, wait,
								  chain->chosen)
					? 1
					: -1;
	}
	return lead > 0;
}

/* Whether a process reads a pipe that the slowest fills, and does not answer as a worker would. */
static bool feeds_another(const struct chain *chain)
{
	const struct analysis *analysis = chain->search->analysis;

	array_each(struct input, input, analysis->diagnosis->inputs)
		array_each(struct thread_account, thread, analysis->account->threads)
			if (input->starved && chain->slowest->holds[thread->thread->index] &&
			    input->feeder_tid == thread->thread->row.tid)
				return true;
	return false;
}

/* The mended stage is no faster than the next slowest, and then all must still fit the CPUs. */
static double saving_of(const struct chain *chain)
{
	const struct busiest *slowest = chain->slowest;
	double busy = -(double)slowest->count * (slowest->busy - slowest->next_busy), cpus = 0;

	array_each(struct work, work, chain->company->works) {
		busy += work->share;
		cpus = work->sleeps ? cpus + work->share : cpus;
	}
	cpus += (double)chain->search->analysis->diagnosis->efficiency.cpus;
	return MAX(slowest->busy - MAX(slowest->next_busy, busy / cpus * slowest->busy), 0);
}

static void add_stage(const struct chain *chain)
{
	const struct busiest *slowest = chain->slowest;
	struct analysis *analysis = chain->search->analysis;
	struct holdup *holdup = holdup_add_in_company(
		chain->search, FINDING_STAGE, chain->chosen,
		(struct estimate){ .share = saving_of(chain), .threads = (double)slowest->count });

	holdup->busy = slowest->busy;
	holdup->next_busy = slowest->next_busy;
	holdup->waiters = diagnosis_array(analysis->diagnosis, sizeof(int64_t));
	array_each(struct thread_account, thread, analysis->account->threads) {
		int64_t tid = thread->thread->row.tid;

		if (thread->in_program && !slowest->holds[thread->thread->index])
			g_array_append_val(holdup->waiters, tid);
	}
}

bool find_stage(struct search *search)
{
	const struct company *company = search->company;
	g_auto(busiest_t) slowest = find_busiest(company, G_MAXINT);
	g_autofree bool *chosen = no_works(search);
	struct chain chain = {
		.search = search, .company = company, .slowest = &slowest, .chosen = chosen
	};

	for (guint i = 0; i < company->works->len; i++)
		chosen[i] = slowest.holds[work_at(company, i)->thread];
	if (!slowest.count || !works_meanwhile(&chain) || !others_work_throughout(&chain) ||
	    !(feeds_another(&chain) || (runs_own_code(&chain) && others_wait_at_a_queue(&chain))))
		return false;
	add_stage(&chain);
	return true;
}
