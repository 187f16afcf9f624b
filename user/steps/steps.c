#include "steps/steps.h"

#include "steps/barriers.h"
#include "steps/fragments.h"
#include "steps/named_teams.h"
#include "steps/regions.h"

struct steps {
	GHashTable *workers;
	struct emitter emitter;
	struct barriers *barriers;
	struct regions *regions;
	struct iterations *iterations;
	struct named_teams *named;
	struct fragments *fragments;
};

struct steps *steps_create(struct sink *sink, const struct steps_options *options)
{
	struct steps *steps = g_new(struct steps, 1);

	steps->workers = keyed_table(g_free);
	steps->emitter = (struct emitter){ .sink = sink, .sites = sites_create(sink) };
	steps->barriers = barriers_create(&steps->emitter, steps->workers);
	steps->regions = regions_create(&steps->emitter, steps->workers);
	steps->iterations = iterations_create(&steps->emitter, options->iterations);
	steps->named = named_teams_create(&steps->emitter, steps->workers, options->named_source,
					  options->name);
	steps->fragments = fragments_create(sink);
	return steps;
}

void steps_destroy(struct steps *steps)
{
	fragments_destroy(steps->fragments);
	named_teams_destroy(steps->named);
	iterations_destroy(steps->iterations);
	regions_destroy(steps->regions);
	barriers_destroy(steps->barriers);
	sites_destroy(steps->emitter.sites);
	g_hash_table_unref(steps->workers);
	g_free(steps);
}

static void arrive(struct steps *steps, struct worker *worker, const struct mark_record *mark)
{
	int64_t which = (int64_t)(mark->key[0] ^ mark->key[1] << 42);

	worker_advance(worker, mark, INT64_MAX);
	if (mark->kind == MARK_OPENMP_BARRIER)
		which = regions_team(worker, mark);
	/* Without --wait, a named barrier is PyTorch's wait for a sum that it began earlier. */
	if (MARK_IS_MPI(mark->kind) || mark->kind == MARK_NAMED_BARRIER)
		iterations_call(steps->iterations, worker, mark);
	if (!MARK_IS_BARRIER(mark->kind)) {
		barriers_forget(steps->barriers, worker);
		worker->waiting = LEVEL_MPI;
	} else {
		barriers_arrive(steps->barriers, worker, mark, which);
	}
}

void steps_add(struct steps *steps, const struct mark_record *mark)
{
	struct worker *worker = keyed_get(steps->workers, mark->who.serial, sizeof(*worker));

	if (worker->departure_unseen)
		iterations_return(worker, mark->generation,
				  barriers_infer_departure(steps->barriers, worker, mark));
	worker->departure_unseen = mark->return_unseen;
	regions_join(steps->regions, worker, false);
	switch (mark->kind) {
	case MARK_PTHREAD_BARRIER ... MARK_WAIT:
		arrive(steps, worker, mark);
		break;
	case MARK_DEPART:
		iterations_return(worker, mark->generation,
				  barriers_depart(steps->barriers, worker, mark));
		break;
	case MARK_FORK_GNU:
	case MARK_FORK_LLVM:
		regions_fork(steps->regions, worker, mark);
		break;
	case MARK_REGION_BEGIN:
		regions_begin(steps->regions, worker, mark);
		break;
	case MARK_REGION_END:
		regions_end(worker, mark);
		break;
	case MARK_STEP:
	case MARK_NUMBERED_STEP:
		iterations_stop(steps->iterations);
		named_steps_begin(named_teams_join(steps->named, worker, mark->who.pid), worker,
				  mark);
		break;
	case MARK_ARRIVE:
		named_steps_arrive(worker, mark);
		break;
	default:
		break;
	}
}

static void add_reading(struct sink *sink, const struct annotation_record *reading, int64_t step)
{
	struct reading_row row = { .name = reading->name,
				   .label = reading->label,
				   .time_ns = (int64_t)reading->header.time_ns,
				   .thread = reading->who.serial,
				   .value = reading->value,
				   .step = step };

	sink->readings_skipped += !writer_reading(sink->writer, &row);
}

void steps_annotate(struct steps *steps, const struct annotation_record *annotation)
{
	const struct worker *worker = keyed_find(steps->workers, annotation->who.serial);
	bool marks_steps = worker && worker->marks_steps;
	const struct named_steps *team = named_teams_find(steps->named, annotation->who.pid);
	int64_t number = team ? named_steps_present(team, marks_steps ? worker : NULL,
						    annotation->generation)
			      : NO_STEP;

	if (annotation->kind == MARK_FRAGMENT_BEGIN)
		fragments_begin(steps->fragments, annotation, number);
	else if (annotation->kind == MARK_FRAGMENT_END)
		fragments_end(steps->fragments, annotation);
	else
		add_reading(steps->emitter.sink, annotation, marks_steps ? number : NO_STEP);
}

void steps_see_wait(struct steps *steps, uint32_t place, const struct stack *stack)
{
	sites_see_wait(steps->emitter.sites, place, stack);
}

static void forget(struct steps *steps, struct worker *worker)
{
	regions_join(steps->regions, worker, true);
	barriers_forget(steps->barriers, worker);
	iterations_forget(steps->iterations, worker);
	named_teams_leave(steps->named, worker);
}

void steps_end_thread(struct steps *steps, uint32_t thread)
{
	struct worker *worker = keyed_find(steps->workers, thread);

	fragments_end_thread(steps->fragments, thread);
	if (!worker)
		return;
	forget(steps, worker);
	keyed_remove(steps->workers, thread);
}

void steps_forget_teams(struct steps *steps)
{
	sites_forget(steps->emitter.sites);
}

void steps_finish(struct steps *steps)
{
	table_each(struct worker, worker, steps->workers)
		forget(steps, worker);
}
