#include "report/heatmap.h"

#include <stdlib.h>

#include "base/quantile.h"
#include "model/path.h"
#include "model/scan.h"
#include "model/timeline.h"
#include "report/heat_columns.h"

/* While it works, the means of columns and cells hold sums. */
struct builder {
	struct heatmap *map;
	const struct job *job;
	const struct timeline *timeline;
	GHashTable *lanes[LANE_KINDS];
	struct keyed_memo *recent_lanes; /* by kind */
};

static struct heat_lane *lane_of(struct builder *builder, enum kind kind, const struct share *share)
{
	const struct job_thread *thread = share->thread;
	struct heat_lane *lane =
		keyed_get_again(builder->lanes[kind], &builder->recent_lanes[kind],
				kind == KIND_CPU ? share->core : thread->index, sizeof(*lane));

	if (lane->cells)
		return lane;
	lane->cells = array_of(struct heat_cell);
	lane->place.host = job_run(builder->job, thread->host)->host;
	lane->place.rank = kind == KIND_CPU ? NO_VALUE : thread->rank;
	if (kind == KIND_CPU) {
		lane->place.cpu = core_cpu(share->core);
	} else {
		lane->place.name = thread->row.name;
		lane->place.pid = thread->row.pid;
		lane->place.tid = thread->row.tid;
	}
	return lane;
}

static struct heat_cell *cell_of(struct heat_lane *lane, int column)
{
	GArray *cells = lane->cells;

	if (!cells->len || g_array_index(cells, struct heat_cell, cells->len - 1).column != column)
		g_array_append_vals(cells, &(struct heat_cell){ .column = column }, 1);
	return &g_array_index(cells, struct heat_cell, cells->len - 1);
}

static void add_times(struct heat_times *times, const struct share_row *share)
{
	times->running_ns += on_cpu_of(share->part_ns);
	times->waiting_ns += share->wait_ns;
	times->preempted_ns += runnable_of(share->part_ns);
	times->blocked_ns += share->part_ns[PART_BLOCKED];
}

static void add_heat(struct heat_lane *lane, int column, int64_t heat_ns, int64_t work_ns)
{
	struct heat_cell *cell = cell_of(lane, column);

	cell->steps++;
	cell->mean_ns += heat_ns;
	cell->max_ns = MAX(cell->max_ns, heat_ns);
	lane->heat_ns += MAX(heat_ns, 0);
	lane->work_ns += work_ns;
}

/* As in the diagnosis: a lane's last arrival, against the median of the other lanes'. */
static void add_lateness(struct builder *builder, enum kind kind, int column, struct share *shares,
			 size_t count)
{
	g_autofree const struct share **lasts = g_new(const struct share *, count);

	if (kind == KIND_CPU)
		count = shares_first_of_each(shares, count, share_core, lasts);
	for (size_t rank = 0; kind == KIND_THREAD && rank < count; rank++)
		lasts[rank] = &shares[rank];
	for (size_t rank = 0; rank < count; rank++) {
		struct middle middle = middle_of_others(count, rank);
		int64_t own_ns = lasts[rank]->work_ns;
		int64_t usual_ns = (lasts[middle.low]->work_ns + lasts[middle.high]->work_ns) / 2;

		add_heat(lane_of(builder, kind, lasts[rank]), column, own_ns - usual_ns, own_ns);
	}
}

/* A core's wait is that of all its threads together. */
static void add_waits(struct builder *builder, int column, const struct share *shares, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_heat(lane_of(builder, KIND_THREAD, &shares[i]), column,
			 runnable_of(shares[i].row.part_ns), on_cpu_of(shares[i].row.part_ns));
	for (size_t first = 0, end = 0; first < count; first = end) {
		int64_t wait_ns = 0, work_ns = 0;

		for (; end < count && shares[end].core == shares[first].core; end++) {
			wait_ns += runnable_of(shares[end].row.part_ns);
			work_ns += on_cpu_of(shares[end].row.part_ns);
		}
		add_heat(lane_of(builder, KIND_CPU, &shares[first]), column, wait_ns, work_ns);
	}
}

static int by_core(const void *a, const void *b)
{
	return COMPARE(((const struct share *)a)->core, ((const struct share *)b)->core);
}

/* NULL if the step is not in the list. */
static struct heat_step *entry_of(const struct builder *builder, int64_t index)
{
	const struct heatmap *map = builder->map;

	if (index == NO_STEP || map->column_of_step[index] == NO_COLUMN)
		return NULL;
	struct heat_step *entry =
		&g_array_index(map->listed, struct heat_step, map->entry_of_step[index]);

	return entry->step == timeline_step(builder->timeline, index) ? entry : NULL;
}

static void note_last(struct heat_step *entry, const struct share *shares, size_t count)
{
	struct middle middle = middle_of_others(count, 0);

	entry->holder[KIND_THREAD] = shares->thread->index;
	entry->holder[KIND_CPU] = shares->core;
	entry->late_ns =
		shares->work_ns - (shares[middle.low].work_ns + shares[middle.high].work_ns) / 2;
}

/* Boyer and Moore's vote: a thread that has most of a step's samples on the path wins it. */
static void vote_for_holder(void *context, const struct sample *sample)
{
	struct heat_step *entry = entry_of(context, sample->step_index);

	if (!entry)
		return;
	if (!entry->votes) {
		entry->holder[KIND_THREAD] = sample->thread->index;
		entry->holder[KIND_CPU] = sample->core;
	}
	entry->votes += entry->holder[KIND_THREAD] == sample->thread->index ? 1 : -1;
}

static void add_step(void *context, size_t index, struct share *shares, size_t count)
{
	struct builder *builder = context;
	int at = builder->map->column_of_step[index];

	if (at == NO_COLUMN || !count)
		return;
	struct heat_column *column = heat_column(builder->map, at);
	struct heat_step *entry = entry_of(builder, (int64_t)index);

	column->shares += (int64_t)count;
	for (const struct share *share = shares; share < shares + count; share++) {
		add_times(&column->times, &share->row);
		for (enum kind kind = 0; kind < LANE_KINDS; kind++)
			add_times(&cell_of(lane_of(builder, kind, share), at)->times, &share->row);
	}
	if (!builder->map->lateness) {
		qsort(shares, count, sizeof(*shares), by_core);
		add_waits(builder, at, shares, count);
		return;
	}
	shares_sort_by_work(shares, count);
	add_lateness(builder, KIND_THREAD, at, shares, count);
	add_lateness(builder, KIND_CPU, at, shares, count);
	if (entry)
		note_last(entry, shares, count);
}

static int by_most_heat(const void *first, const void *second)
{
	const struct heat_lane *a = *(void *const *)first, *b = *(void *const *)second;

	if (a->heat_ns != b->heat_ns)
		return COMPARE(b->heat_ns, a->heat_ns);
	return a->work_ns != b->work_ns ? COMPARE(b->work_ns, a->work_ns) : COMPARE(a->who, b->who);
}

static int by_place(const void *first, const void *second)
{
	const struct heat_lane *a = *(void *const *)first, *b = *(void *const *)second;
	int order = g_strcmp0(a->place.host, b->place.host);

	order = order ? order : COMPARE(a->is_bystander, b->is_bystander);
	order = order ? order : COMPARE(a->place.rank, b->place.rank);
	order = order ? order : COMPARE(a->place.tid, b->place.tid);
	return order ? order : COMPARE(a->who, b->who);
}

static void lane_destroy(void *pointer)
{
	struct heat_lane *lane = pointer;

	g_array_unref(lane->cells);
	g_free(lane);
}

static void mark_bystanders(GHashTable *lanes, const struct diagnosis *diagnosis)
{
	array_each(struct thread_summary, thread, diagnosis->threads) {
		struct heat_lane *lane = keyed_find(lanes, thread->index);

		if (lane)
			lane->is_bystander = thread->useful < 0;
	}
}

static void finish_lanes(struct heatmap *map, enum kind kind, GHashTable *table)
{
	GPtrArray *lanes = map->lanes[kind] = g_ptr_array_new_with_free_func(lane_destroy);

	table_each(struct heat_lane, lane, table) {
		array_each(struct heat_cell, cell, lane->cells)
			cell->mean_ns = MAX(cell->mean_ns / cell->steps, 0);
		g_ptr_array_add(lanes, lane);
	}
	if (lanes->len > HEATMAP_MAX_LANES) {
		map->lanes_left_out[kind] = lanes->len - HEATMAP_MAX_LANES;
		g_ptr_array_sort(lanes, by_most_heat);
		g_ptr_array_set_size(lanes, HEATMAP_MAX_LANES);
	}
	g_ptr_array_sort(lanes, by_place);
}

struct heatmap *heatmap_create(struct job *job, const struct selection *selection,
			       const struct diagnosis *diagnosis)
{
	const struct timeline *timeline = job_timeline(job);
	struct heatmap *map = g_new0(struct heatmap, 1);
	g_autoptr(GHashTable) threads = keyed_table(NULL);
	g_autoptr(GHashTable) cores = keyed_table(NULL);
	g_autofree struct keyed_memo *recent_lanes = g_new0(struct keyed_memo, LANE_KINDS);
	struct builder builder = { .map = map,
				   .job = job,
				   .timeline = timeline,
				   .lanes = { [KIND_THREAD] = threads, [KIND_CPU] = cores },
				   .recent_lanes = recent_lanes };
	size_t first = 0, end = timeline->steps->len;

	map->lateness = timeline->source != SOURCE_WINDOW && diagnosis->steps.workers > 1;
	lay_out_columns(map, job, selection);
	while (first < end && map->column_of_step[first] == NO_COLUMN)
		first++;
	while (first < end && map->column_of_step[end - 1] == NO_COLUMN)
		end--;
	timeline_scan(job, job->readers, first, end, add_step, &builder);
	if (!map->lateness && diagnosis->efficiency.workers > 1 && job->hosts == 1 &&
	    job_path_trust(job) == PATH_SOUND)
		path_scan(job, selection, INT64_MAX, vote_for_holder, &builder);
	array_each(struct heat_column, column, map->columns)
		column->mean_ns /= column->steps;
	if (timeline->source == SOURCE_WINDOW && diagnosis->efficiency.workers)
		mark_bystanders(threads, diagnosis);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++)
		finish_lanes(map, kind, builder.lanes[kind]);
	return map;
}

void heatmap_destroy(struct heatmap *map)
{
	for (enum kind kind = 0; kind < LANE_KINDS; kind++)
		g_ptr_array_unref(map->lanes[kind]);
	g_array_unref(map->columns);
	g_array_unref(map->listed);
	g_free(map->column_of_step);
	g_free(map->entry_of_step);
	g_free(map);
}

GHashTable *heatmap_index_lanes(const struct heatmap *map, enum kind kind)
{
	const GPtrArray *lanes = map->lanes[kind];
	GHashTable *indexes = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < lanes->len; i++) {
		const struct heat_lane *lane = lanes->pdata[i];

		g_hash_table_insert(indexes, GUINT_TO_POINTER(lane->who), GUINT_TO_POINTER(i + 1));
	}
	return indexes;
}
