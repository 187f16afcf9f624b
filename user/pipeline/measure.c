#include "pipeline/measure.h"

static int by_begin(const void *first, const void *second, void *spans)
{
	const struct span *a = (struct span *)spans + *(const int *)first;
	const struct span *b = (struct span *)spans + *(const int *)second;

	return COMPARE(a->begin_ns, b->begin_ns) ?: COMPARE(a->end_ns, b->end_ns);
}

static GArray *as_begun(int count, const struct span *spans)
{
	GArray *order = array_of(int);

	for (int i = 0; i < count; i++)
		g_array_append_val(order, i);
	g_array_sort_with_data(order, by_begin, (void *)spans);
	return order;
}

int64_t *measure_busy_ns(const struct pipeline *pipeline, const struct span *spans)
{
	g_autoptr(GArray) order = as_begun(pipeline->count, spans);
	g_autofree int64_t *until_ns = g_new0(int64_t, pipeline->stages->len);
	int64_t *busy_ns = g_new0(int64_t, pipeline->stages->len);

	array_each(int, index, order) {
		int lane = pipeline->fragments[*index].lane;
		int64_t from_ns = MAX(spans[*index].begin_ns, until_ns[lane]);

		until_ns[lane] = MAX(spans[*index].end_ns, from_ns);
		busy_ns[lane] += until_ns[lane] - from_ns;
	}
	return busy_ns;
}

int *stage_predecessors(const struct pipeline *pipeline, const struct span *spans)
{
	g_autoptr(GArray) order = as_begun(pipeline->count, spans);
	g_autofree int *last = g_new(int, pipeline->stages->len);
	int *predecessors = g_new0(int, pipeline->count);

	for (guint lane = 0; lane < pipeline->stages->len; lane++)
		last[lane] = NO_FRAGMENT;
	array_each(int, index, order) {
		predecessors[*index] = last[pipeline->fragments[*index].lane];
		last[pipeline->fragments[*index].lane] = *index;
	}
	return predecessors;
}

/* A microbatch's memory is free after its backward pass, whatever else carries its number. */
static bool ends_flight(const struct fragment *fragment)
{
	return g_str_equal(fragment->name, BACKWARD_NAME);
}

static int peak_in_flight(const struct pipeline *pipeline, const struct span *spans)
{
	g_autofree struct span *flights = g_new0(struct span, pipeline->batches);
	g_autofree bool *landed = g_new0(bool, pipeline->batches);
	int peak = 0;

	for (int i = 0; i < pipeline->count; i++) {
		const struct fragment *fragment = &pipeline->fragments[i];

		if (fragment->batch < 0)
			continue;
		if (fragment->dependency == NO_FRAGMENT)
			flights[fragment->batch].begin_ns = spans[i].begin_ns;
		if (ends_flight(fragment) || !landed[fragment->batch])
			flights[fragment->batch].end_ns = spans[i].end_ns;
		landed[fragment->batch] |= ends_flight(fragment);
	}
	for (int i = 0; i < pipeline->batches; i++) {
		int in_flight = 0;

		for (int j = 0; j < pipeline->batches; j++)
			in_flight += flights[j].begin_ns <= flights[i].begin_ns &&
				     flights[i].begin_ns < flights[j].end_ns;
		peak = MAX(peak, in_flight);
	}
	return peak;
}

static int last_to_end(const struct pipeline *pipeline, const struct span *spans)
{
	int last = 0;

	for (int i = 0; i < pipeline->count; i++)
		last = spans[i].end_ns >= spans[last].end_ns ? i : last;
	return last;
}

struct measures measure_step(const struct pipeline *pipeline, const struct span *spans)
{
	g_autofree int64_t *busy_ns = measure_busy_ns(pipeline, spans);
	int64_t step_ns = spans[last_to_end(pipeline, spans)].end_ns + pipeline->outside_ns;
	int64_t total_ns = 0;

	/* Where steps overlap the time outside is negative, but no stage can do more than work. */
	for (guint lane = 0; lane < pipeline->stages->len; lane++) {
		step_ns = MAX(step_ns, busy_ns[lane]);
		total_ns += busy_ns[lane];
	}
	return (struct measures){
		step_ns, 1 - ratio((double)total_ns, (double)step_ns * pipeline->stages->len),
		peak_in_flight(pipeline, spans)
	};
}

GArray *critical_path(const struct pipeline *pipeline, const struct span *spans)
{
	g_autofree int *predecessors = stage_predecessors(pipeline, spans);
	GArray *path = array_of(int);
	int at = last_to_end(pipeline, spans);

	while (at != NO_FRAGMENT && path->len < (guint)pipeline->count) {
		int before = predecessors[at], dependency = pipeline->fragments[at].dependency;

		g_array_prepend_val(path, at);
		at = before == NO_FRAGMENT || (dependency != NO_FRAGMENT &&
					       spans[dependency].end_ns > spans[before].end_ns)
			     ? dependency
			     : before;
	}
	return path;
}
