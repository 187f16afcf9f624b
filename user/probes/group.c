#include "probes/group.h"

/* What a group may take beyond the budget, so that a job's first steps are seen: 5 ms. */
#define FIRST_CREDIT_NS (5 * NS_PER_MS * PROBE_TIME_FACTOR)
#define MAX_CREDIT_NS (30 * NS_PER_S)

/* If a whole burst holds fewer named steps, the barriers within them are crowding them out. */
#define MIN_NAMED_STEPS_IN_BURST 16

/* If it holds fewer arrivals for each process, it may well be shorter than a step. */
#define MIN_ARRIVALS_IN_BURST 8

/* For each process. Fewer may be those of a start-up that is too small to share out. */
#define MIN_LONE_REGIONS 256

static uint32_t new_generation(const struct probe_program *program)
{
	return __atomic_add_fetch(&program->controls->last_generation, 1, __ATOMIC_SEQ_CST);
}

static void begin_burst(struct group *group, const struct probe_program *program)
{
	group->shared->burst = group->shared->generation = new_generation(program);
	__atomic_store_n(&group->shared->paused_ns, 0, __ATOMIC_SEQ_CST);
}

/* The first is that of the threads which no probe has hit. */
static struct probe_group *find_unused(const struct probe_program *program)
{
	for (size_t i = 1; i < MAX_PROBE_GROUPS; i++)
		if (!program->groups[i].credit_ns)
			return &program->groups[i];
	return NULL;
}

struct group *group_join(GHashTable *groups, const struct probe_program *program, int64_t key)
{
	struct group *group = keyed_find(groups, key);
	struct probe_group *shared = group ? NULL : find_unused(program);

	if (shared) {
		group = keyed_get(groups, key, sizeof(*group));
		*group =
			(struct group){ .key = key, .shared = shared, .last_need = NEED_OF_OPENMP };
		shared->credit_ns = FIRST_CREDIT_NS;
		begin_burst(group, program);
	}
	if (group)
		group->members++;
	return group;
}

void group_leave(GHashTable *groups, struct group *group)
{
	if (--group->members)
		return;
	group->shared->credit_ns = 0;
	keyed_remove(groups, group->key);
}

enum probe_need need_of_runtime_call(enum mark_kind kind)
{
	return kind == MARK_OPENMP_BARRIER || (kind >= MARK_WAIT && kind <= MARK_REGION_BEGIN)
		       ? NEED_OF_OPENMP
		       : NEED_OF_RUNTIME;
}

void group_see_mark(struct group *group, enum mark_kind kind)
{
	group->mpi_calls += MARK_IS_MPI(kind);
	group->forks += kind == MARK_FORK_GNU || kind == MARK_FORK_LLVM;
	group->region_parts += kind == MARK_REGION_BEGIN;
	group->arrivals_in_burst += kind != MARK_WAIT && kind != MARK_DEPART;
	if (kind == MARK_STEP || kind == MARK_NUMBERED_STEP) {
		group->has_named_steps = true;
		group->named_steps_in_burst++;
	}
}

void group_void_steps(struct group *group, const struct probe_program *program)
{
	group->shared->generation = new_generation(program);
}

bool group_has_teams_of_one(const struct group *group)
{
	return group->last_need == NEED_OF_OPENMP && group->mpi_calls &&
	       group->region_parts >= MIN_LONE_REGIONS * group->members &&
	       group->region_parts <= group->forks;
}

void group_pause(struct group *group)
{
	__u64 *credit_ns = &group->shared->credit_ns;

	group->paused = true;
	/* The pauses grow with the bursts, so the cost over time stays the same. */
	if (!group->has_named_steps &&
	    group->arrivals_in_burst < MIN_ARRIVALS_IN_BURST * group->members)
		*credit_ns = MIN(4 * *credit_ns, MAX_CREDIT_NS);
	group->debt_forgiven = group->last_need > NEED_NAMED && group->has_named_steps &&
			       group->named_steps_in_burst < MIN_NAMED_STEPS_IN_BURST;
	if (group->debt_forgiven) {
		warn_once(
			"barriers come too fast to follow within the named steps, so time in them "
			"counts as work; mark arrivals with cprof_arrive() or --wait");
		group->last_need = NEED_NAMED;
	}
	group->named_steps_in_burst = group->arrivals_in_burst = 0;
}

bool group_may_resume(const struct group *group, const struct probe_budget *budget)
{
	return group->debt_forgiven || probe_budget_affords(budget, group->shared);
}

void group_resume(struct group *group, struct probe_budget *budget)
{
	if (group->debt_forgiven)
		probe_budget_forgive(budget);
	group->paused = false;
	begin_burst(group, budget->program);
}
