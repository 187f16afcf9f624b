#include "steps/emit.h"

#include <string.h>

/* A job that keeps starting new threads would make new teams for ever. Later ones are lumped. */
#define MAX_TEAMS 256
#define MAX_CALLERS 65536

/* All that address-space randomisation leaves alike from one rank to the next. */
#define PLACE_MASK 0xfff

struct caller {
	int64_t key;
	char name[];
};

void emitter_init(struct emitter *emitter, struct sink *sink)
{
	*emitter = (struct emitter){ sink, keyed_table(g_free),
				     .teams = g_hash_table_new(NULL, NULL) };
}

void emitter_clear(struct emitter *emitter)
{
	g_hash_table_unref(emitter->callers);
	g_hash_table_unref(emitter->teams);
}

static const char *caller_name(struct emitter *emitter, const struct arrival *arrival)
{
	int64_t key = (int64_t)(arrival->address ^ (uint64_t)arrival->pid << 42);
	struct caller *caller = keyed_find(emitter->callers, key);

	if (caller)
		return caller->name;
	const char *name = stacks_function_at(emitter->sink->stacks, arrival->pid, arrival->time_ns,
					      arrival->address - 1);
	/* GCC names the body of a region after the function that it was taken from. */
	const char *outlined = strstr(name, "._omp_fn");
	size_t length = outlined ? (size_t)(outlined - name) : strlen(name);

	if (g_hash_table_size(emitter->callers) >= MAX_CALLERS)
		g_hash_table_remove_all(emitter->callers);
	caller = keyed_get(emitter->callers, key, sizeof(*caller) + length + 1);
	return memcpy(caller->name, name, length);
}

/* Workers may call one barrier from different places. The first worker's names it. */
static uint32_t site_of(struct emitter *emitter, const GArray *arrivals,
			const struct ending *ending)
{
	const struct arrival *first = &g_array_index(arrivals, struct arrival, 0);
	struct site_row site = { ending->source, ending->name, .named = ending->name };

	array_each(struct arrival, arrival, arrivals)
		if (arrival->worker < first->worker)
			first = arrival;
	if (g_hash_table_size(emitter->teams) < MAX_TEAMS)
		g_hash_table_add(emitter->teams, GUINT_TO_POINTER(first->worker));
	if (g_hash_table_contains(emitter->teams, GUINT_TO_POINTER(first->worker)))
		site.team = first->worker;
	if (!site.named) {
		site.name = caller_name(emitter, first);
		site.place = first->address & PLACE_MASK;
	}
	return writer_site(emitter->sink->writer, &site);
}

static struct share_row share_of(struct sink *sink, const struct arrival *arrival, int64_t span_ns)
{
	const struct leg *leg = &arrival->leg;
	struct share_row share = { arrival->worker, arrival->cpu, .arrive_ns = arrival->time_ns };

	memcpy(share.part_ns, leg->part_ns, sizeof(share.part_ns));
	share.wait_ns = MAX(span_ns - sum_of_parts(share.part_ns), 0);
	share.preempted_by = leg->preempted_ns ? sink_other_task(sink, &leg->preempted_by) : 0;
	share.interrupted_by = leg->interrupt_ns ? sink_interrupt(sink, leg->interrupt) : 0;
	return share;
}

void emit_step(struct emitter *emitter, const GArray *arrivals, const struct ending *ending)
{
	struct writer *writer = emitter->sink->writer;
	int64_t start_ns = ending->end_ns, serial_ns = 0;

	array_each(struct arrival, arrival, arrivals) {
		if (arrival->leg.era != ending->era) {
			emitter->sink->steps_left_out += ending->name || !emitter->has_named_steps;
			return;
		}
		start_ns = MIN(start_ns, arrival->leg.start_ns);
		serial_ns = MAX(serial_ns, arrival->leg.serial_ns);
	}
	if (!arrivals->len)
		return;
	g_autofree struct share_row *shares = g_new(struct share_row, arrivals->len);
	struct step_row step = { .number = ending->name ? ending->number : emitter->next_number++,
				 .site = site_of(emitter, arrivals, ending),
				 .start_ns = start_ns - serial_ns,
				 .end_ns = ending->end_ns,
				 .serial_ns = serial_ns };

	for (guint i = 0; i < arrivals->len; i++)
		shares[i] = share_of(emitter->sink, &g_array_index(arrivals, struct arrival, i),
				     ending->end_ns - start_ns);
	writer_step(writer, &step, shares, arrivals->len);

	/* Once the program names its steps, a sample's step is one of those. */
	if (ending->name && !emitter->has_named_steps && emitter->next_number)
		writer_unlabel_samples(writer);
	emitter->has_named_steps |= ending->name != NULL;
	if (ending->name || !emitter->has_named_steps)
		writer_label_samples(writer, &step);
}
