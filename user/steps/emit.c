#include "steps/emit.h"

#include <string.h>

static bool is_named(const struct ending *ending)
{
	return ending->name || ending->start_ns;
}

/* Workers may call one barrier from different places. The first worker's names it. */
static uint32_t site_of(struct emitter *emitter, const GArray *arrivals,
			const struct ending *ending)
{
	const struct arrival *first = &g_array_index(arrivals, struct arrival, 0);

	array_each(struct arrival, arrival, arrivals)
		if (arrival->worker < first->worker)
			first = arrival;
	return sites_find(emitter->sites, first,
			  (struct site_row){ .source = ending->source,
					     .name = ending->name,
					     .named = is_named(ending),
					     .iterates = ending->start_ns });
}

static struct share_row share_of(struct sink *sink, const struct arrival *arrival, int64_t span_ns)
{
	const struct leg *leg = &arrival->leg;
	struct share_row share = { arrival->worker, arrival->cpu, .arrive_ns = arrival->time_ns,
				   .counted = leg->counted };

	if (arrival->end_ns)
		span_ns = arrival->end_ns - leg->start_ns;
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
			emitter->sink->steps_left_out +=
				is_named(ending) || !emitter->has_named_steps;
			return;
		}
		start_ns = MIN(start_ns, arrival->leg.start_ns);
		serial_ns = MAX(serial_ns, arrival->leg.serial_ns);
	}
	if (!arrivals->len)
		return;
	start_ns = ending->start_ns ?: start_ns;
	g_autofree struct share_row *shares = g_new(struct share_row, arrivals->len);
	struct step_row step = { .number =
					 is_named(ending) ? ending->number : emitter->next_number++,
				 .site = site_of(emitter, arrivals, ending),
				 .start_ns = start_ns - serial_ns,
				 .end_ns = ending->end_ns,
				 .serial_ns = serial_ns };

	for (guint i = 0; i < arrivals->len; i++)
		shares[i] = share_of(emitter->sink, &g_array_index(arrivals, struct arrival, i),
				     ending->end_ns - start_ns);
	writer_step(writer, &step, shares, arrivals->len);

	/* Once the job has steps of its own, a sample's step is one of those. */
	if (is_named(ending) && !emitter->has_named_steps && emitter->next_number)
		writer_unlabel_samples(writer);
	emitter->has_named_steps |= is_named(ending);
	if (is_named(ending) || !emitter->has_named_steps)
		writer_label_samples(writer, &step);
}
