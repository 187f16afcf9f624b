#include "report/heat_columns.h"

#include "model/timeline.h"

/* 256 lanes get all the columns, and more lanes get fewer. */
#define MAX_CELLS (INT64_C(256) * HEATMAP_MAX_COLUMNS)

/* Of the columns of a long run: for its slowest steps, one each. That makes 200. */
#define ALONE_SHARE 0.4

/* At some 25 bytes each in the page. */
#define MAX_LISTED 50000

static int64_t most_columns(const struct job *job)
{
	int64_t cores = 0;

	for (uint32_t host = 0; host < job->hosts; host++)
		cores += CLAMP(job_run(job, host)->cpus, 1, HEATMAP_MAX_LANES);
	int64_t lanes = MAX(cores, job->threads->len);

	return MIN(MAX_CELLS / CLAMP(lanes, 1, HEATMAP_MAX_LANES), HEATMAP_MAX_COLUMNS);
}

static int by_longest(const void *first, const void *second)
{
	const struct step *a = *(void *const *)first, *b = *(void *const *)second;

	return COMPARE(b->duration_ns, a->duration_ns);
}

static GHashTable *slowest_of(GPtrArray *steps, int64_t count)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_copy(steps, NULL, NULL);
	GHashTable *slowest = g_hash_table_new(NULL, NULL);

	g_ptr_array_sort(sorted, by_longest);
	for (guint i = 0; i < MIN(sorted->len, count); i++)
		g_hash_table_add(slowest, sorted->pdata[i]);
	return slowest;
}

static struct heat_column *column_for(struct heatmap *map, int64_t bin, bool alone)
{
	GArray *columns = map->columns;
	struct heat_column *last = columns->len ? heat_column(map, (int)columns->len - 1) : NULL;
	struct heat_column fresh = { .bin = bin, .alone = alone, .listed = map->listed->len };

	if (last && !alone && !last->alone && last->bin == bin)
		return last;
	return heat_column(map, (int)g_array_append_val(columns, fresh)->len - 1);
}

/* Where several steps share an entry, the slowest has it. */
static void list_step(struct heatmap *map, const struct timeline *timeline, size_t index,
		      bool begins_entry)
{
	const struct step *step = timeline_step(timeline, index);

	g_array_set_size(map->listed, map->listed->len + begins_entry);
	struct heat_step *entry =
		&g_array_index(map->listed, struct heat_step, map->listed->len - 1);

	if (begins_entry || step->duration_ns > entry->step->duration_ns)
		*entry = (struct heat_step){ .step = step,
					     .slow = step_is_slow(timeline, step),
					     .holder = { NO_VALUE, NO_VALUE } };
	map->entry_of_step[index] = map->listed->len - 1;
}

void lay_out_columns(struct heatmap *map, struct job *job, const struct selection *selection)
{
	const struct timeline *timeline = job_timeline(job);
	g_autoptr(GPtrArray) steps = g_ptr_array_new();

	map->columns = array_of(struct heat_column);
	map->listed = array_of(struct heat_step);
	map->column_of_step = g_new(int, timeline->steps->len);
	map->entry_of_step = g_new0(guint, timeline->steps->len);
	for (guint i = 0; i < timeline->steps->len; i++) {
		const struct step *step = timeline_step(timeline, i);

		map->column_of_step[i] = NO_COLUMN;
		if (step_is_main(timeline, step) && ranges_hold(selection->steps, step->number))
			g_ptr_array_add(steps, (void *)step);
	}
	int64_t most = most_columns(job);
	int64_t alone =
		timeline->source == SOURCE_WINDOW ? 0 : (int64_t)(ALONE_SHARE * (double)most);
	int64_t bins = steps->len <= most ? most : most - alone;
	g_autoptr(GHashTable) slowest = slowest_of(steps, alone);

	map->steps = steps->len;
	map->steps_per_column = MAX((map->steps + bins - 1) / bins, 1);
	map->steps_per_entry = MAX((map->steps + MAX_LISTED - 1) / MAX_LISTED, 1);
	for (guint i = 0; i < steps->len; i++) {
		const struct step *step = steps->pdata[i];
		size_t index = step - timeline_step(timeline, 0);
		struct heat_column *column = column_for(map, i / map->steps_per_column,
							g_hash_table_contains(slowest, step));

		list_step(map, timeline, index, column->steps++ % map->steps_per_entry == 0);
		map->column_of_step[index] = (int)map->columns->len - 1;
		column->mean_ns += step->duration_ns;
	}
}
