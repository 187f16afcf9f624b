#include "steps/named.h"

/* Workers may be this many steps apart. One that falls further behind is left out of the team. */
#define MAX_OPEN_STEPS 64

/* After this many steps with no gap in the probes, a late beginning is just a late worker. */
#define SETTLING_STEPS 2

struct named_step {
	int64_t number;
	int64_t start_ns;
	int64_t first_end_ns; /* when the first worker went on to a later step */
	int64_t last_arrival_ns;
	uint32_t generation;
	int at_work;
	bool cut_short; /* the run, or a worker, ended in the midst of it */
	GArray *arrivals;
};

struct named_steps {
	struct emitter *emitter;
	GHashTable *workers;
	enum step_source source;
	const char *name;
	GQueue open; /* by number */
	int64_t newest_number;
	int64_t closed_number;
	int64_t offset;	     /* of the latest count that began anew; new workers join that one */
	uint32_t generation; /* of the latest beginning */
};

static void destroy_step(void *step)
{
	g_array_unref(((struct named_step *)step)->arrivals);
	g_free(step);
}

struct named_steps *named_steps_create(struct emitter *emitter, GHashTable *workers,
				       enum step_source source, const char *name)
{
	struct named_steps *steps = g_new(struct named_steps, 1);

	*steps = (struct named_steps){
		emitter, workers, source, name, .newest_number = -1, .closed_number = -1
	};
	return steps;
}

void named_steps_destroy(struct named_steps *steps)
{
	g_queue_clear_full(&steps->open, destroy_step);
	g_free(steps);
}

static struct named_step *step_numbered(struct named_steps *steps, int64_t number, int64_t time_ns)
{
	GList *before = steps->open.tail;

	while (before && ((struct named_step *)before->data)->number > number)
		before = before->prev;
	if (before && ((struct named_step *)before->data)->number == number)
		return before->data;
	struct named_step *step = g_new(struct named_step, 1);

	*step = (struct named_step){ number, time_ns, .arrivals = array_of(struct arrival) };
	g_queue_insert_after(&steps->open, before, step);
	steps->newest_number = MAX(steps->newest_number, number);
	return step;
}

static void emit(struct named_steps *steps, struct named_step *step)
{
	struct ending ending = { steps->source, steps->name, step->number, step->generation,
				 .end_ns = MAX(step->first_end_ns, step->last_arrival_ns) };

	/* Where we saw a worker neither arrive nor wait, its sleep is the best sign of waiting. */
	array_each(struct arrival, arrival, step->arrivals)
		if (!arrival->leg.waited && step->arrivals->len > 1)
			arrival->leg.part_ns[PART_BLOCKED] = arrival->leg.part_ns[PART_WAKING] = 0;
	if (!step->cut_short)
		emit_step(steps->emitter, step->arrivals, &ending);
}

static bool all_have_passed(struct named_steps *steps, const struct named_step *step)
{
	if (step->at_work)
		return false;
	table_each(struct worker, worker, steps->workers)
		if (worker->team == steps && worker->step && worker->step->number <= step->number)
			return false;
	return true;
}

static void close_steps(struct named_steps *steps)
{
	struct named_step *step;

	while ((step = g_queue_peek_head(&steps->open)) &&
	       (steps->open.length > MAX_OPEN_STEPS || all_have_passed(steps, step))) {
		table_each(struct worker, worker, steps->workers)
			if (worker->step == step)
				worker->step = NULL;
		emit(steps, step);
		steps->closed_number = step->number;
		destroy_step(g_queue_pop_head(&steps->open));
	}
}

static void add_arrival(struct worker *worker, uint32_t generation)
{
	struct arrival arrival = worker_arrival(worker, LEVEL_NAMED, (struct call_site){ 0 });

	g_array_append_val(worker->step->arrivals, arrival);
	worker->step->generation = MAX(worker->step->generation, generation);
}

void named_steps_arrive(struct worker *worker, const struct mark_record *mark)
{
	worker_advance(worker, mark, INT64_MAX);
	if (!worker->step || worker->arrived)
		return;
	worker->legs[LEVEL_NAMED].waited = true;
	worker->arrived = true;
	worker->lag = (struct leg){ 0 };
	worker->waiting = LEVEL_NAMED;
	worker->step->last_arrival_ns = worker->marked_ns;
	add_arrival(worker, mark->generation);
}

/* A program that starts counting again, as for a new epoch, still gets ever higher numbers. */
static int64_t given_number(struct named_steps *steps, struct worker *worker,
			    const struct mark_record *mark)
{
	int64_t given = (int64_t)MIN(mark->key[0], INT64_MAX / 8);

	if (worker->marks_steps && given <= worker->last_given)
		steps->offset = worker->number_offset = worker->number + 1 - given;
	if (!worker->marks_steps && !steps->open.length &&
	    given + steps->offset <= steps->closed_number)
		steps->offset = steps->closed_number + 1 - given;
	if (!worker->marks_steps)
		worker->number_offset = steps->offset;
	worker->last_given = given;
	return given + worker->number_offset;
}

/*
 * Without numbers, whoever begins twice opens the next step. If we came in between two workers'
 * beginnings, we have paired them wrongly: the one that began nearer to now belongs to the next.
 */
static int64_t counted_number(struct named_steps *steps, struct worker *worker, int64_t time_ns)
{
	struct named_step *step = worker->step;

	if (!step || step->number < steps->newest_number)
		return MAX(steps->newest_number, steps->closed_number + 1);
	int64_t middle_ns = (worker->legs[LEVEL_NAMED].start_ns + time_ns) / 2;

	table_each(struct worker, other, steps->workers) {
		if (other == worker || other->step != step || other->arrived ||
		    other->steps_in_generation > SETTLING_STEPS ||
		    other->legs[LEVEL_NAMED].start_ns < middle_ns)
			continue;
		step->at_work--;
		other->step =
			step_numbered(steps, step->number + 1, other->legs[LEVEL_NAMED].start_ns);
		other->step->at_work++;
	}
	return step->number + 1;
}

/* While a process's threads race to its first probe, the kernel may run one thread's hit twice. */
static bool repeats_first_mark(const struct worker *worker, const struct mark_record *mark)
{
	return mark->kind == MARK_NUMBERED_STEP && worker->steps_in_generation == 1 &&
	       !worker->arrived && mark->key[0] == (uint64_t)worker->last_given &&
	       !worker->repeated;
}

void named_steps_begin(struct named_steps *steps, struct worker *worker,
		       const struct mark_record *mark)
{
	if (repeats_first_mark(worker, mark)) {
		worker->repeated = true;
		return;
	}
	int64_t time_ns = (int64_t)mark->header.time_ns;
	int64_t number = mark->kind == MARK_NUMBERED_STEP ? given_number(steps, worker, mark)
							  : counted_number(steps, worker, time_ns);
	struct named_step *old = worker->step;
	struct named_step *new =
		number > steps->closed_number ? step_numbered(steps, number, time_ns) : NULL;
	/* The function that begins a step may be one that waits, and be seen as that first. */
	enum level wait_ahead = mark->key[1] ? worker->waiting : NOT_WAITING;

	if (worker->arrived)
		worker->waiting = LEVEL_NAMED;
	worker_advance(worker, mark, new ? new->start_ns : time_ns);
	worker->waiting = wait_ahead;
	if (old) {
		if (!worker->arrived)
			add_arrival(worker, mark->generation);
		old->at_work--;
		old->first_end_ns = old->first_end_ns ? old->first_end_ns : time_ns;
	}
	if (worker->legs[LEVEL_NAMED].generation != mark->generation)
		worker->steps_in_generation = 0;
	worker->steps_in_generation++;
	steps->generation = mark->generation;
	worker->step = new;
	worker->number = number;
	worker->arrived = false;
	worker->marks_steps = true;
	worker_begin_leg(worker, LEVEL_NAMED, time_ns, mark->generation);
	if (new)
		new->at_work++;
	else /* it is too far behind the others to be one of their team */
		steps->emitter->sink->steps_left_out++;
	close_steps(steps);
}

int64_t named_steps_present(const struct named_steps *steps, const struct worker *worker,
			    uint32_t generation)
{
	if (worker)
		return worker->legs[LEVEL_NAMED].generation == generation ? worker->number
									  : NO_STEP;
	return steps->generation == generation ? steps->newest_number : NO_STEP;
}

void named_steps_forget(struct named_steps *steps, struct worker *worker)
{
	struct named_step *step = g_steal_pointer(&worker->step);

	if (!step)
		return;
	step->at_work--;
	step->cut_short |= !worker->arrived;
	close_steps(steps);
}

void named_steps_adopt(struct named_steps *steps, struct worker *worker)
{
	struct named_steps *from = worker->team;
	struct named_step *old = g_steal_pointer(&worker->step);

	worker->team = steps;
	if (!old)
		return;
	old->at_work--;
	old->cut_short |= worker->arrived;
	if (!worker->arrived && old->number > steps->closed_number) {
		worker->step =
			step_numbered(steps, old->number, worker->legs[LEVEL_NAMED].start_ns);
		worker->step->at_work++;
	}
	close_steps(from);
}
