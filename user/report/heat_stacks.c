#include "report/heat_stacks.h"

#include <string.h>

#include "model/calltree.h"
#include "model/scan.h"
#include "report/tallies.h"

/* As text, these come to about 4 MB for both kinds of lane, 0.5 MB and 1 MB. */
#define MAX_COUNTS 160000
#define MAX_NODES 40000
#define MAX_NAME_BYTES MIB

/* Bounds our memory and time while we read. Cutting the tree may merge some. */
#define MAX_TALLIES (2 * MAX_COUNTS)

#define NOTE_BITS 3
#define GROUP_BITS 10

/* What may end a stack. */
enum note {
	NOTE_NONE,
	NOTE_RARE,
	NOTE_RUNNABLE,
	NOTE_BLOCKED,
	NOTE_SPINNING
};

/* What a tally is of. Its node is the call tree's, until the tree is cut. */
struct cell {
	uint32_t lane;
	int group;
	uint32_t node;
	enum note note;
};

struct grouping {
	int bins_per_group;
	int groups[1 << GROUP_BITS]; /* by column */
};

/* One kind of lane. */
struct side {
	GHashTable *lanes; /* who -> index + 1 */
	struct known_lane {
		uint32_t who, lane; /* the second is 1 more than the index, or 0 */
	} recent_lanes[2 * HEATMAP_MAX_LANES];
	struct tallies tallies;
	guint merge_at; /* a length of their list */
	struct grouping grouping;
};

struct builder {
	const struct job *job;
	const struct heatmap *map;
	const struct calltree *tree;
	struct side *sides; /* by kind */
	int64_t *totals;    /* this and the next are by node of the call tree */
	uint32_t *kept;	    /* the node that stands for it */
	GHashTable *notes;
	struct heat_stacks *stacks;
};

static const struct frame notes[] = {
	[NOTE_RARE] = { FRAME_NOTE, .name = "[rare]", .module = "", .source = "" },
	[NOTE_RUNNABLE] = { FRAME_NOTE, .name = "[runnable]", .module = "", .source = "" },
	[NOTE_BLOCKED] = { FRAME_NOTE, .name = "[blocked]", .module = "", .source = "" },
	[NOTE_SPINNING] = { FRAME_NOTE, .name = "[spinning]", .module = "", .source = "" },
};

static enum note note_of(const struct sample_row *sample)
{
	if (sample->state != THREAD_ON_CPU)
		return sample->state == THREAD_BLOCKED ? NOTE_BLOCKED : NOTE_RUNNABLE;
	return sample_spins(sample) ? NOTE_SPINNING : NOTE_NONE;
}

/* In the order of lanes, groups and nodes. */
static int64_t key_of(struct cell cell)
{
	return key_pair(cell.lane << GROUP_BITS | (uint32_t)(cell.group + 1), cell.node)
		       << NOTE_BITS |
	       cell.note;
}

static struct cell cell_of(int64_t key)
{
	uint32_t place = key >> (32 + NOTE_BITS);

	return (struct cell){ .lane = place >> GROUP_BITS,
			      .group = (int)(place % (1 << GROUP_BITS)) - 1,
			      .node = (uint32_t)(key >> NOTE_BITS),
			      .note = key % (1 << NOTE_BITS) };
}

static void group_columns(struct grouping *grouping, const struct heatmap *map, int bins_per_group)
{
	int first = NO_COLUMN;

	grouping->bins_per_group = bins_per_group;
	for (int i = 0; i < (int)map->columns->len; i++) {
		const struct heat_column *column = heat_column(map, i);

		if (!column->alone &&
		    (first == NO_COLUMN ||
		     heat_column(map, first)->bin / bins_per_group != column->bin / bins_per_group))
			first = i;
		grouping->groups[i] = column->alone ? i : first;
	}
}

/* Halves the number of groups until the tallies fit, or one is left besides those that are alone.
 */
static void coarsen(GArray *tallies, struct grouping *grouping, const struct heatmap *map,
		    guint most)
{
	merge_tallies(tallies);
	while (tallies->len > most &&
	       grouping->bins_per_group * map->steps_per_column < map->steps) {
		group_columns(grouping, map, 2 * grouping->bins_per_group);
		array_each(struct ranked, tally, tallies) {
			struct cell cell = cell_of(tally->number);

			if (cell.group != NO_COLUMN)
				cell.group = grouping->groups[cell.group];
			tally->number = key_of(cell);
		}
		merge_tallies(tallies);
	}
}

static uint32_t lane_of(struct side *side, uint32_t who, uint32_t otherwise)
{
	struct known_lane *recent = &side->recent_lanes[who % G_N_ELEMENTS(side->recent_lanes)];

	if (!recent->lane || recent->who != who)
		*recent = (struct known_lane){ who, .lane = GPOINTER_TO_UINT(g_hash_table_lookup(
							    side->lanes, GUINT_TO_POINTER(who))) };
	return recent->lane ? recent->lane - 1 : otherwise;
}

static void add_sample(void *context, const struct sample *sample)
{
	struct builder *builder = context;
	const struct heatmap *map = builder->map;

	if (!sample_is_shown(builder->job, sample))
		return;
	int column =
		sample->step_index == NO_STEP ? NO_COLUMN : map->column_of_step[sample->step_index];

	builder->totals[sample->node] += sample->row.weight;
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		struct side *side = &builder->sides[kind];
		struct cell cell = {
			.lane = lane_of(side,
					kind == KIND_CPU ? sample->core : sample->thread->index,
					map->lanes[kind]->len),
			.group = column == NO_COLUMN ? NO_COLUMN : side->grouping.groups[column],
			.node = sample->node,
			.note = note_of(&sample->row),
		};

		tallies_add(&side->tallies, key_of(cell), sample->row.weight);
		if (side->tallies.list->len < side->merge_at)
			continue;
		tallies_flush(&side->tallies);
		coarsen(side->tallies.list, &side->grouping, map, MAX_TALLIES);
		side->merge_at = 2 * MAX(side->tallies.list->len, MAX_COUNTS);
	}
}

static uint32_t add_node(GArray *nodes, uint32_t parent, const struct frame *frame)
{
	struct heat_node node = { parent, frame };

	return g_array_append_val(nodes, node)->len - 1;
}

static uint32_t note_under(struct builder *builder, uint32_t parent, enum note note)
{
	void *key = GUINT_TO_POINTER(parent << NOTE_BITS | note);
	uint32_t node = GPOINTER_TO_UINT(g_hash_table_lookup(builder->notes, key));

	if (!node) {
		node = add_node(builder->stacks->nodes, parent, &notes[note]);
		g_hash_table_insert(builder->notes, key, GUINT_TO_POINTER(node));
	}
	return node;
}

/* Keeps the calls that are not rare. False if they are too many. */
static bool cut_tree(struct builder *builder)
{
	struct heat_stacks *stacks = builder->stacks;
	g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
	size_t name_bytes = 0;

	g_array_set_size(stacks->nodes, 1);
	g_hash_table_remove_all(builder->notes);
	for (uint32_t node = ROOT_NODE + 1; node < builder->tree->nodes->len; node++) {
		const struct frame *frame = calltree_frame(builder->tree, node);
		uint32_t parent = calltree_parent(builder->tree, node);

		if (!builder->totals[node])
			continue;
		if (builder->totals[node] >= stacks->rare_below) {
			builder->kept[node] = add_node(stacks->nodes, builder->kept[parent], frame);
			if (g_hash_table_add(frames, (void *)frame))
				name_bytes += strlen(frame->name) + strlen(frame->source);
		} else if (parent == ROOT_NODE || builder->totals[parent] >= stacks->rare_below) {
			builder->kept[node] = note_under(builder, builder->kept[parent], NOTE_RARE);
		} else {
			builder->kept[node] = builder->kept[parent];
		}
	}
	return stacks->nodes->len <= MAX_NODES && name_bytes <= MAX_NAME_BYTES;
}

/* Moves the tallies onto the cut tree. False if they are too many even in one group. */
static bool fit_counts(struct builder *builder, enum kind kind)
{
	struct grouping grouping = builder->sides[kind].grouping;
	g_autoptr(GArray) cut = g_array_copy(builder->sides[kind].tallies.list);
	GArray *counts = g_array_set_size(builder->stacks->counts[kind], 0);

	array_each(struct ranked, tally, cut) {
		struct cell cell = cell_of(tally->number);

		cell.node = builder->kept[cell.node];
		if (cell.note)
			cell.node = note_under(builder, cell.node, cell.note);
		cell.note = NOTE_NONE;
		tally->number = key_of(cell);
	}
	coarsen(cut, &grouping, builder->map, MAX_COUNTS);
	array_each(struct ranked, tally, cut) {
		struct cell cell = cell_of(tally->number);
		struct heat_count count = { cell.lane, cell.group, cell.node, tally->count };

		g_array_append_val(counts, count);
	}
	g_array_append_vals(g_array_set_size(builder->stacks->groups[kind], 0), grouping.groups,
			    builder->map->columns->len);
	return counts->len <= MAX_COUNTS ||
	       builder->stacks->rare_below > builder->totals[ROOT_NODE];
}

struct heat_stacks *heat_stacks_create(struct job *job, const struct selection *selection,
				       const struct heatmap *map)
{
	const struct calltree *tree = job_calltree(job);
	struct heat_stacks *stacks = g_new0(struct heat_stacks, 1);
	g_autofree int64_t *totals = g_new0(int64_t, tree->nodes->len);
	g_autofree uint32_t *kept = g_new0(uint32_t, tree->nodes->len);
	g_autoptr(GHashTable) note_nodes = g_hash_table_new(NULL, NULL);
	g_autofree struct side *sides = g_new0(struct side, LANE_KINDS);
	struct builder builder = { job,
				   map,
				   tree,
				   .sides = sides,
				   .totals = totals,
				   .kept = kept,
				   .notes = note_nodes,
				   .stacks = stacks };

	stacks->nodes = array_of(struct heat_node);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		sides[kind].lanes = heatmap_index_lanes(map, kind);
		sides[kind].tallies.list = array_of(struct ranked);
		sides[kind].merge_at = MAX_TALLIES;
		group_columns(&sides[kind].grouping, map, 1);
		stacks->groups[kind] = array_of(int);
		stacks->counts[kind] = array_of(struct heat_count);
	}
	samples_scan(job, selection, INT64_MAX, add_sample, &builder);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++)
		tallies_flush(&sides[kind].tallies);
	for (uint32_t node = tree->nodes->len - 1; node > ROOT_NODE; node--)
		totals[calltree_parent(tree, node)] += totals[node];
	while (!cut_tree(&builder) || !fit_counts(&builder, KIND_THREAD) ||
	       !fit_counts(&builder, KIND_CPU))
		stacks->rare_below = MAX(stacks->rare_below * 2, 2);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		g_hash_table_unref(sides[kind].lanes);
		g_array_unref(sides[kind].tallies.list);
	}
	return stacks;
}

void heat_stacks_destroy(struct heat_stacks *stacks)
{
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		g_array_unref(stacks->counts[kind]);
		g_array_unref(stacks->groups[kind]);
	}
	g_array_unref(stacks->nodes);
	g_free(stacks);
}
