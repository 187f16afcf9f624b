#include "output/html_data.h"

#include <math.h>

#include "output/labels.h"
#include "report/heat_stacks.h"

#define NO_CELL (-1)
#define PACKED_BYTES 3

static void append_integer(json_t *array, int64_t value)
{
	json_array_append_new(array, json_integer(value));
}

/* Its four times as three bytes, each a share of their sum. The last time is the rest. */
static void pack_times(guint8 *bytes, const struct heat_times *times)
{
	double parts[] = { (double)times->running_ns, (double)times->waiting_ns,
			   (double)times->preempted_ns };
	double sum = parts[0] + parts[1] + parts[2] + (double)times->blocked_ns;

	for (int i = 0; i < PACKED_BYTES; i++)
		bytes[i] = (guint8)lround(UINT8_MAX * CLAMP(ratio(parts[i], sum), 0, 1));
}

static json_t *times_json(const struct heatmap *map, const struct heat_lane *lane)
{
	g_autofree guint8 *bytes = g_new0(guint8, (size_t)PACKED_BYTES * map->columns->len);

	array_each(struct heat_cell, cell, lane->cells) {
		const struct heat_column *column = heat_column(map, (int)cell->column);
		struct heat_times times = cell->times;
		int64_t busy_ns = times.running_ns + times.waiting_ns + times.preempted_ns;

		/* A core is not idle just because threads that last ran on it sleep. */
		if (!lane->place.name)
			times.blocked_ns = MAX(column->mean_ns * column->steps - busy_ns, 0);
		pack_times(bytes + PACKED_BYTES * cell->column, &times);
	}
	g_autofree char *text = g_base64_encode(bytes, (size_t)PACKED_BYTES * map->columns->len);

	return json_string(text);
}

static json_t *columns_json(const struct heatmap *map)
{
	json_t *columns = json_array();

	array_each(struct heat_column, column, map->columns) {
		const struct heat_times *times = &column->times;
		json_int_t shares = MAX(column->shares, 1);

		json_array_append_new(
			columns,
			json_pack("{sI sI sI s[IIII]}", "from", (json_int_t)column->listed, "steps",
				  (json_int_t)column->steps, "mean_ns", (json_int_t)column->mean_ns,
				  "times_ns", times->running_ns / shares,
				  times->waiting_ns / shares, times->preempted_ns / shares,
				  times->blocked_ns / shares));
	}
	return columns;
}

/* Numbers and starts are differences from the step before, which are short. */
static json_t *listed_json(const struct heatmap *map, const struct run *run)
{
	json_t *numbers = json_array(), *starts = json_array(), *lengths = json_array();
	json_t *lates = json_array(), *slow = json_array();
	int64_t number = 0, start_us = 0;

	array_each(struct heat_step, entry, map->listed) {
		const struct step *step = entry->step;
		int64_t next_us = MAX((step->start_ns - run->start_ns) / NS_PER_US, start_us);

		if (entry->slow)
			append_integer(slow, (int64_t)json_array_size(numbers));
		append_integer(numbers, (int64_t)((uint64_t)step->number - (uint64_t)number));
		append_integer(starts, next_us - start_us);
		append_integer(lengths, step->duration_ns);
		append_integer(lates, entry->late_ns / NS_PER_US);
		number = step->number;
		start_us = next_us;
	}
	return json_pack("{so so so so so sI}", "numbers", numbers, "starts_us", starts,
			 "lengths_ns", lengths, "late_us", lates, "slow", slow, "steps_per_entry",
			 (json_int_t)map->steps_per_entry);
}

static json_t *holders_json(const struct heatmap *map, enum kind kind)
{
	g_autoptr(GHashTable) lanes = heatmap_index_lanes(map, kind);
	json_t *holders = json_array();

	array_each(struct heat_step, entry, map->listed) {
		void *lane = g_hash_table_lookup(lanes, GUINT_TO_POINTER(entry->holder[kind]));

		append_integer(holders, (int64_t)GPOINTER_TO_UINT(lane) - 1);
	}
	return holders;
}

/* In microseconds, as these are a good part of the page's bytes. */
static json_t *cells_json(const struct heatmap *map, const struct heat_lane *lane, bool worst)
{
	json_t *values = json_array();

	for (guint i = 0; i < map->columns->len; i++)
		append_integer(values, NO_CELL);
	array_each(struct heat_cell, cell, lane->cells)
		json_integer_set(json_array_get(values, cell->column),
				 (worst ? cell->max_ns : cell->mean_ns) / NS_PER_US);
	return values;
}

static json_t *lane_json(const struct heatmap *map, const struct heat_lane *lane)
{
	const struct place *place = &lane->place;

	return json_pack("{ss ss? sI sI sI sb so so so}", "host", place->host, "name", place->name,
			 "cpu", (json_int_t)place->cpu, "tid", (json_int_t)place->tid, "rank",
			 (json_int_t)place->rank, "bystander", lane->is_bystander, "max_us",
			 cells_json(map, lane, true), "mean_us", cells_json(map, lane, false),
			 "times", times_json(map, lane));
}

static json_t *view_json(const struct heatmap *map, const struct heat_stacks *stacks,
			 enum kind kind)
{
	json_t *lanes = json_array(), *counts = json_array(), *groups = json_array();

	for (guint i = 0; i < map->lanes[kind]->len; i++)
		json_array_append_new(lanes, lane_json(map, map->lanes[kind]->pdata[i]));
	for (guint i = 0; i <= map->lanes[kind]->len; i++)
		json_array_append_new(counts, json_array());
	array_each(struct heat_count, count, stacks->counts[kind]) {
		json_t *triples = json_array_get(counts, count->lane);

		append_integer(triples, count->group);
		append_integer(triples, count->node);
		append_integer(triples, count->count);
	}
	array_each(int, group, stacks->groups[kind])
		append_integer(groups, *group);
	return json_pack("{so so sI so so}", "lanes", lanes, "counts", counts, "left_out",
			 (json_int_t)map->lanes_left_out[kind], "groups", groups, "holders",
			 holders_json(map, kind));
}

/* The page's frames, of which the first is the root. */
struct frames {
	GHashTable *indexes;
	json_t *labels, *kinds, *functions;
};

/* `function` is the frame's index without its line, or 0 if it has none. */
static guint index_frame(struct frames *frames, const struct frame *frame, guint function)
{
	g_autoptr(GString) key = g_string_new(NULL);

	/* With its kind in front, a thread is not taken for the function of that name. */
	g_string_append_c(key, (char)('0' + frame->kind));
	append_label(key, frame);
	guint index = GPOINTER_TO_UINT(g_hash_table_lookup(frames->indexes, key->str));

	if (index)
		return index;
	index = json_array_size(frames->labels);
	g_hash_table_insert(frames->indexes, g_strdup(key->str), GUINT_TO_POINTER(index));
	json_array_append_new(frames->labels, json_string(key->str + 1));
	append_integer(frames->kinds, frame->kind);
	append_integer(frames->functions, function ?: index);
	return index;
}

static json_t *tree_json(const struct heat_stacks *stacks)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct frames frames = { indexes, json_pack("[s]", "all"), json_pack("[i]", FRAME_NOTE),
				 json_pack("[i]", 0) };
	json_t *parents = json_pack("[i]", 0), *of_nodes = json_pack("[i]", 0);

	array_each(struct heat_node, node, stacks->nodes) {
		if (!node->frame)
			continue;
		struct frame function = *node->frame;

		function.line = 0;
		append_integer(parents, node->parent);
		append_integer(of_nodes, index_frame(&frames, node->frame,
						     index_frame(&frames, &function, 0)));
	}
	return json_pack("{so so so so so sI}", "labels", frames.labels, "kinds", frames.kinds,
			 "functions", frames.functions, "parents", parents, "frames", of_nodes,
			 "rare_below", (json_int_t)stacks->rare_below);
}

static json_t *endings_json(void)
{
	json_t *endings = json_array();

	for (size_t i = 0; format_at(i); i++)
		json_array_append_new(endings, json_string(format_at(i)->ending));
	return endings;
}

static json_t *losses_json(void)
{
	json_t *phrases = json_object();

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		json_object_set_new(phrases, losses[loss].name, json_string(losses[loss].phrase));
	return phrases;
}

json_t *html_summary(const struct report *report)
{
	json_t *diagnosis = diagnosis_to_full_json(report->diagnosis);
	g_autofree char *filters = selection_as_options(report->selection);

	/* The page does not show it, and it has no bound. */
	json_object_del(diagnosis, "threads");
	return json_pack("{ss so* so so}", "filters", filters, "served_endings",
			 report->served ? endings_json() : NULL, "report", diagnosis, "losses",
			 losses_json());
}

json_t *html_charts(const struct report *report)
{
	g_autoptr(heatmap_t) map =
		heatmap_create(report->job, report->selection, report->diagnosis);
	g_autoptr(heat_stacks_t) stacks = heat_stacks_create(report->job, report->selection, map);

	return json_pack("{so sb sI sI so s{so so} so}", "listed",
			 listed_json(map, job_run(report->job, 0)), "lateness", map->lateness,
			 "steps", (json_int_t)map->steps, "steps_per_column",
			 (json_int_t)map->steps_per_column, "columns", columns_json(map), "views",
			 "thread", view_json(map, stacks, KIND_THREAD), "cpu",
			 view_json(map, stacks, KIND_CPU), "tree", tree_json(stacks));
}
