#include "steps/regions.h"

struct region {
	uint32_t master;
	uint32_t pid;
	uint32_t generation;
	uint64_t function;
	uint64_t data;
	uint64_t caller;
	int64_t forked_ns;
	int64_t serial_ns;
	bool master_arrived;
	GArray *members; /* workers' ids */
	GArray *arrivals;
	struct ending ending;
};

struct regions {
	struct emitter *emitter;
	GHashTable *workers;
	GPtrArray *open;      /* oldest first */
	struct region *spare; /* the last that ended, whose arrays the next can use */
};

static void destroy_region(void *pointer)
{
	struct region *region = pointer;

	g_array_unref(region->members);
	g_array_unref(region->arrivals);
	g_free(region);
}

struct regions *regions_create(struct emitter *emitter, GHashTable *workers)
{
	struct regions *regions = g_new(struct regions, 1);

	*regions = (struct regions){ .emitter = emitter,
				     .workers = workers,
				     .open = g_ptr_array_new_with_free_func(destroy_region) };
	return regions;
}

void regions_destroy(struct regions *regions)
{
	g_ptr_array_unref(regions->open);
	g_clear_pointer(&regions->spare, destroy_region);
	g_free(regions);
}

void regions_join(struct regions *regions, struct worker *worker, bool exits)
{
	struct region *region = worker->region;

	if (!region || region->master != worker->id || !(region->master_arrived || exits))
		return;
	if (region->master_arrived && region->arrivals->len == region->members->len) {
		emit_step(regions->emitter, region->arrivals, &region->ending);
		worker->joined_ns = region->ending.end_ns;
		worker->joined_generation = region->ending.generation;
	} else {
		regions->emitter->sink->steps_left_out++;
	}
	array_each(uint32_t, id, region->members) {
		struct worker *member = keyed_find(regions->workers, *id);

		if (member && member->region == region)
			member->region = NULL;
	}
	worker->region = NULL;
	guint index;

	g_ptr_array_find(regions->open, region, &index);
	g_clear_pointer(&regions->spare, destroy_region);
	regions->spare = g_ptr_array_steal_index(regions->open, index);
}

static struct region *new_region(struct regions *regions)
{
	struct region *region = g_steal_pointer(&regions->spare);

	if (region)
		return region;
	region = g_new(struct region, 1);
	region->members = array_of(uint32_t);
	region->arrivals = array_of(struct arrival);
	return region;
}

void regions_fork(struct regions *regions, struct worker *master, const struct mark_record *mark)
{
	int64_t time_ns = (int64_t)mark->header.time_ns;

	regions_join(regions, master, true);
	worker_advance(master, mark, time_ns);
	struct region *region = new_region(regions);

	*region = (struct region){
		.master = master->id,
		.pid = master->pid,
		.generation = mark->generation,
		.function = mark->address,
		.data = mark->key[0],
		.caller = mark->key[1],
		.forked_ns = time_ns,
		.serial_ns = master->joined_generation == mark->generation
				     ? time_ns - master->joined_ns
				     : 0,
		.members = g_array_set_size(region->members, 0),
		.arrivals = g_array_set_size(region->arrivals, 0),
	};
	g_ptr_array_add(regions->open, region);
	master->region = region;
	master->joined_generation = 0;
	master->waiting = LEVEL_OPENMP; /* it is waking the team */
}

/* Two teams may run one function at once. Its argument then says whose worker this is. */
static struct region *find_region(struct regions *regions, const struct mark_record *mark)
{
	struct region *found = NULL;

	for (guint i = regions->open->len; i--;) {
		struct region *region = regions->open->pdata[i];

		if (region->pid != mark->who.pid || region->function != mark->address)
			continue;
		if (region->data == mark->key[0] || region->data == mark->key[1])
			return region;
		found = found ? found : region;
	}
	return found;
}

void regions_begin(struct regions *regions, struct worker *worker, const struct mark_record *mark)
{
	bool is_master = worker->region && worker->region->master == worker->id;
	struct region *region = is_master ? worker->region : find_region(regions, mark);
	uint32_t id = worker->id;

	worker->waiting = LEVEL_OPENMP;
	worker_advance(worker, mark, region ? region->forked_ns : INT64_MAX);
	worker->region = region;
	if (!region)
		return;
	g_array_append_val(region->members, id);
	worker_begin_leg(worker, LEVEL_OPENMP, region->forked_ns, region->generation);
	worker->legs[LEVEL_OPENMP].serial_ns = region->serial_ns;
}

void regions_end(struct worker *worker, const struct mark_record *mark)
{
	struct region *region = worker->region;

	worker_advance(worker, mark, 0);
	worker->waiting = LEVEL_OPENMP;
	if (!region)
		return;
	struct arrival arrival = worker_arrival(worker, LEVEL_OPENMP,
						(struct call_site){ .address = region->caller });

	g_array_append_val(region->arrivals, arrival);
	region->master_arrived |= region->master == worker->id;
	region->ending = (struct ending){ SOURCE_OPENMP, .generation = mark->generation,
					  .end_ns = arrival.time_ns };
	worker->legs[LEVEL_OPENMP].generation = 0;
}

/*
 * We know who is in a region only if the probes have been whole since its fork. Otherwise, as when
 * a job is one long region, the process stands for the team.
 */
int64_t regions_team(const struct worker *worker, const struct mark_record *mark)
{
	const struct region *region = worker->region;

	if (region && region->members->len && region->generation == mark->generation)
		return region->master;
	return -(int64_t)worker->pid;
}
