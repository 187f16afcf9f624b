#include "steps/named_teams.h"

#include "process/kinship.h"

/* Further programs join the latest. */
#define MAX_TEAMS 256

struct team {
	struct named_steps *steps;
	struct kinship kin; /* of its first worker; without `program` it takes no other copies */
	int workers;
};

/* A process in which some threads mark steps. */
struct member {
	int64_t pid;
	uint32_t head;
	struct team *team;
	int workers;
};

struct named_teams {
	struct emitter *emitter;
	GHashTable *workers;
	enum step_source source;
	const char *name;
	GPtrArray *all;
	GHashTable *members;
	struct team *latest;
};

static void destroy_team(void *pointer)
{
	struct team *team = pointer;

	named_steps_destroy(team->steps);
	g_free(team->kin.program);
	g_free(team);
}

struct named_teams *named_teams_create(struct emitter *emitter, GHashTable *workers,
				       enum step_source source, const char *name)
{
	struct named_teams *teams = g_new(struct named_teams, 1);

	*teams = (struct named_teams){ .emitter = emitter,
				       .workers = workers,
				       .source = source,
				       .name = name,
				       .all = g_ptr_array_new_with_free_func(destroy_team),
				       .members = keyed_table(g_free) };
	return teams;
}

void named_teams_destroy(struct named_teams *teams)
{
	g_ptr_array_unref(teams->all);
	g_hash_table_unref(teams->members);
	g_free(teams);
}

/* A program that follows another takes over its team, so that the numbers go on rising. */
static struct team *vacant_team(struct named_teams *teams, struct kinship kin)
{
	struct team *team = NULL;

	for (guint i = 0; i < teams->all->len && !team; i++)
		if (!((struct team *)teams->all->pdata[i])->workers)
			team = teams->all->pdata[i];
	if (!team && teams->all->len >= MAX_TEAMS)
		return teams->latest;
	if (!team) {
		team = g_new0(struct team, 1);
		team->steps = named_steps_create(teams->emitter, teams->workers, teams->source,
						 teams->name);
		g_ptr_array_add(teams->all, team);
	}
	g_free(team->kin.program);
	team->kin = (struct kinship){ .head = kin.head, .program = g_strdup(kin.program) };
	return team;
}

static struct team *team_for(struct named_teams *teams, struct kinship kin)
{
	if (!kin.head && teams->latest)
		return teams->latest;
	table_each(struct member, member, teams->members)
		if (member->team &&
		    (member->head == kin.head ||
		     (kin.program && g_strcmp0(member->team->kin.program, kin.program) == 0)))
			return member->team;
	return vacant_team(teams, kin);
}

static void move_member(struct named_teams *teams, struct member *member, struct team *team)
{
	table_each(struct worker, worker, teams->workers)
		if (worker->team && worker->pid == member->pid)
			named_steps_adopt(team->steps, worker);
	member->team->workers -= member->workers;
	member->team = team;
	team->workers += member->workers;
}

/* Its process has turned out to have several workers, so other copies are other jobs. */
static void set_apart(struct named_teams *teams, const struct member *member)
{
	struct team *shared = member->team;
	bool alone = true;

	table_each(struct member, other, teams->members)
		alone &= other->team != shared || other->head == member->head;
	if (alone) {
		g_clear_pointer(&shared->kin.program, g_free);
		return;
	}
	struct team *own = vacant_team(teams, (struct kinship){ .head = member->head });

	table_each(struct member, other, teams->members)
		if (other->team == shared && other->head == member->head && own != shared)
			move_member(teams, other, own);
}

struct named_steps *named_teams_join(struct named_teams *teams, struct worker *worker, uint32_t pid)
{
	if (worker->team)
		return worker->team;
	struct member *member = keyed_get(teams->members, pid, sizeof(*member));

	if (!member->team) {
		struct kinship kin = kinship_of(pid);

		member->head = kin.head;
		member->team = team_for(teams, kin);
		g_free(kin.program);
	} else if (member->team->kin.program) {
		set_apart(teams, member);
	}
	member->workers++;
	member->team->workers++;
	teams->latest = member->team;
	worker->pid = pid;
	return worker->team = member->team->steps;
}

struct named_steps *named_teams_find(const struct named_teams *teams, uint32_t pid)
{
	const struct member *member = keyed_find(teams->members, pid);
	const struct team *team = member ? member->team : teams->latest;

	return team ? team->steps : NULL;
}

void named_teams_leave(struct named_teams *teams, struct worker *worker)
{
	struct member *member = worker->team ? keyed_find(teams->members, worker->pid) : NULL;

	if (!member)
		return;
	named_steps_forget(worker->team, worker);
	worker->team = NULL;
	member->team->workers--;
	if (!--member->workers)
		keyed_remove(teams->members, worker->pid);
}
