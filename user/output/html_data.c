#include "output/html_data.h"

#include "output/labels.h"
#include "report/heat_stacks.h"

#define NO_CELL (-1)

static void append_integer(json_t *array, int64_t value)
{
	json_array_append_new(array, json_integer(value));
}

static json_t *columns_json(const struct heatmap *map)
{
	json_t *columns = json_array();

	array_each(struct heat_column, column, map->columns)
		json_array_append_new(
			columns,
			json_pack("{sI sI sI sI sI sI sI sI sI}", "first",
				  (json_int_t)column->first, "last", (json_int_t)column->last,
				  "steps", (json_int_t)column->steps, "mean_ns",
				  (json_int_t)column->mean_ns, "max_ns", (json_int_t)column->max_ns,
				  "running_ns", (json_int_t)column->running_ns, "waiting_ns",
				  (json_int_t)column->waiting_ns, "preempted_ns",
				  (json_int_t)column->preempted_ns, "blocked_ns",
				  (json_int_t)column->blocked_ns));
	return columns;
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

	return json_pack("{ss ss? sI sI sI so so}", "host", place->host, "name", place->name, "cpu",
			 (json_int_t)place->cpu, "tid", (json_int_t)place->tid, "rank",
			 (json_int_t)place->rank, "max_us", cells_json(map, lane, true), "mean_us",
			 cells_json(map, lane, false));
}

static json_t *view_json(const struct heatmap *map, const struct heat_stacks *stacks,
			 enum kind kind)
{
	json_t *lanes = json_array(), *counts = json_array();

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
	return json_pack("{so so sI si}", "lanes", lanes, "counts", counts, "left_out",
			 (json_int_t)map->lanes_left_out[kind], "columns_per_group",
			 stacks->columns_per_group[kind]);
}

static json_t *tree_json(const struct heat_stacks *stacks)
{
	g_autoptr(GHashTable) indexes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) label = g_string_new(NULL);
	json_t *labels = json_pack("[s]", "all"), *kinds = json_pack("[i]", FRAME_NOTE);
	json_t *parents = json_pack("[i]", 0), *frames = json_pack("[i]", 0);

	array_each(struct heat_node, node, stacks->nodes) {
		if (!node->frame)
			continue;
		/* With its kind in front, a thread is not taken for the function of that name. */
		g_string_printf(label, "%c", '0' + node->frame->kind);
		append_label(label, node->frame);
		guint index = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, label->str));

		if (!index) {
			index = json_array_size(labels);
			g_hash_table_insert(indexes, g_strdup(label->str), GUINT_TO_POINTER(index));
			json_array_append_new(labels, json_string(label->str + 1));
			append_integer(kinds, node->frame->kind);
		}
		append_integer(parents, node->parent);
		append_integer(frames, index);
	}
	return json_pack("{so so so so sI}", "labels", labels, "kinds", kinds, "parents", parents,
			 "frames", frames, "rare_below", (json_int_t)stacks->rare_below);
}

static json_t *losses_json(void)
{
	json_t *phrases = json_object();

	for (int loss = 0; loss < LOSS_COUNT; loss++)
		json_object_set_new(phrases, losses[loss].name, json_string(losses[loss].phrase));
	return phrases;
}

json_t *html_data(const struct report *report)
{
	g_autoptr(heatmap_t) map =
		heatmap_create(report->job, report->selection, report->diagnosis);
	g_autoptr(heat_stacks_t) stacks = heat_stacks_create(report->job, report->selection, map);
	json_t *diagnosis = diagnosis_to_full_json(report->diagnosis);

	/* The page does not show it, and it has no bound. */
	json_object_del(diagnosis, "threads");
	return json_pack("{so so sb sI sI so s{so so} so}", "report", diagnosis, "losses",
			 losses_json(), "lateness", map->lateness, "steps", (json_int_t)map->steps,
			 "steps_per_column", (json_int_t)map->steps_per_column, "columns",
			 columns_json(map), "views", "thread", view_json(map, stacks, KIND_THREAD),
			 "cpu", view_json(map, stacks, KIND_CPU), "tree", tree_json(stacks));
}
