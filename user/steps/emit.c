#include "steps/emit.h"

#include <string.h>

/* A job that keeps starting new threads would make new teams for ever. Later ones are lumped. */
#define MAX_TEAMS 256
#define MAX_KNOWN_SITES 65536

/* All that address-space randomisation leaves alike from one rank to the next. */
#define PLACE_MASK 0xfff

struct known_site {
	int64_t key; /* from the address and the worker that name it */
	enum step_source source;
	uint32_t id;
};

void emitter_init(struct emitter *emitter, struct sink *sink)
{
	*emitter = (struct emitter){ .sink = sink,
				     .sites = keyed_table(g_free),
				     .teams = g_hash_table_new(NULL, NULL) };
}

void emitter_clear(struct emitter *emitter)
{
	g_hash_table_unref(emitter->sites);
	g_hash_table_unref(emitter->teams);
}

void emitter_forget_teams(struct emitter *emitter)
{
	g_hash_table_remove_all(emitter->sites);
	g_hash_table_remove_all(emitter->teams);
}

static char *caller_name(struct emitter *emitter, const struct arrival *arrival)
{
	const char *name = stacks_function_at(emitter->sink->stacks, arrival->pid, arrival->time_ns,
					      arrival->address - 1);
	/* GCC names the body of a region after the function that it was taken from. */
	const char *outlined = strstr(name, "._omp_fn");

	return g_strndup(name, outlined ? (size_t)(outlined - name) : strlen(name));
}

static uint32_t write_site(struct emitter *emitter, const struct arrival *first,
			   const struct ending *ending)
{
	g_autofree char *caller = ending->name ? NULL : caller_name(emitter, first);
	struct site_row site = { .source = ending->source,
				 .name = caller ? caller : ending->name,
				 .place = first->address & PLACE_MASK,
				 .named = ending->name };

	if (g_hash_table_size(emitter->teams) < MAX_TEAMS)
		g_hash_table_add(emitter->teams, GUINT_TO_POINTER(first->worker));
	if (g_hash_table_contains(emitter->teams, GUINT_TO_POINTER(first->worker)))
		site.team = first->worker;
	return writer_site(emitter->sink->writer, &site);
}

/* Workers may call one barrier from different places. The first worker's names it. */
static uint32_t site_of(struct emitter *emitter, const GArray *arrivals,
			const struct ending *ending)
{
	const struct arrival *first = &g_array_index(arrivals, struct arrival, 0);

	array_each(struct arrival, arrival, arrivals)
		if (arrival->worker < first->worker)
			first = arrival;
	if (g_hash_table_size(emitter->sites) >= MAX_KNOWN_SITES)
		g_hash_table_remove_all(emitter->sites);
	struct known_site *site =
		keyed_get(emitter->sites, (int64_t)(first->address ^ (uint64_t)first->worker << 42),
			  sizeof(*site));

	if (!site->id || site->source != ending->source)
		*site = (struct known_site){ site->key, ending->source,
					     write_site(emitter, first, ending) };
	return site->id;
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
		if (arrival->leg.generation != ending->generation) {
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
