#include "steps/steps.h"

#include "steps/barriers.h"
#include "steps/fragments.h"
#include "steps/named.h"
#include "steps/regions.h"

struct steps {
	GHashTable *workers;
	struct emitter emitter;
	struct barriers *barriers;
	struct regions *regions;
	struct named_steps *named;
	struct fragments *fragments;
};

struct steps *steps_create(struct sink *sink, enum step_source named_source, const char *name)
{
	struct steps *steps = g_new(struct steps, 1);

	steps->workers = keyed_table(g_free);
	emitter_init(&steps->emitter, sink);
	steps->barriers = barriers_create(&steps->emitter, steps->workers);
	steps->regions = regions_create(&steps->emitter, steps->workers);
	steps->named = named_steps_create(&steps->emitter, steps->workers, named_source, name);
	steps->fragments = fragments_create(sink);
	return steps;
}

void steps_destroy(struct steps *steps)
{
	fragments_destroy(steps->fragments);
	named_steps_destroy(steps->named);
	regions_destroy(steps->regions);
	barriers_destroy(steps->barriers);
	emitter_clear(&steps->emitter);
	g_hash_table_unref(steps->workers);
	g_free(steps);
}

static void arrive(struct steps *steps, struct worker *worker, const struct mark_record *mark)
{
	int64_t which = (int64_t)(mark->key[0] ^ mark->key[1] << 42);

	worker_advance(worker, mark, INT64_MAX);
	if (mark->kind == MARK_OPENMP_BARRIER)
		which = regions_team(worker, mark);
	if (mark->kind == MARK_WAIT) {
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
		barriers_infer_departure(steps->barriers, worker, mark);
	worker->departure_unseen = mark->return_unseen;
	regions_join(steps->regions, worker, false);
	switch (mark->kind) {
	case MARK_PTHREAD_BARRIER:
	case MARK_OPENMP_BARRIER:
	case MARK_MPI_COLLECTIVE:
	case MARK_NAMED_BARRIER:
	case MARK_WAIT:
		arrive(steps, worker, mark);
		break;
	case MARK_DEPART:
		barriers_depart(steps->barriers, worker, mark);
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
		named_steps_begin(steps->named, worker, mark);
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
	int64_t number = named_steps_present(steps->named, marks_steps ? worker : NULL,
					     annotation->generation);

	if (annotation->kind == MARK_FRAGMENT_BEGIN)
		fragments_begin(steps->fragments, annotation, number);
	else if (annotation->kind == MARK_FRAGMENT_END)
		fragments_end(steps->fragments, annotation);
	else
		add_reading(steps->emitter.sink, annotation, marks_steps ? number : NO_STEP);
}

static void forget(struct steps *steps, struct worker *worker)
{
	regions_join(steps->regions, worker, true);
	barriers_forget(steps->barriers, worker);
	named_steps_forget(steps->named, worker);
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
	emitter_forget_teams(&steps->emitter);
}

void steps_finish(struct steps *steps)
{
	table_each(struct worker, worker, steps->workers)
		forget(steps, worker);
}
