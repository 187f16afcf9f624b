#include "report/heat_stacks.h"

#include <string.h>

#include "model/calltree.h"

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

struct tally {
	int64_t key;
	struct heat_count at; /* its node is the call tree's, until the tree is cut */
	enum note note;
};

struct tallies {
	GHashTable *table;
	int bins_per_group;
	int groups[1 << GROUP_BITS]; /* by column */
};

struct builder {
	const struct job *job;
	const struct heatmap *map;
	const struct calltree *tree;
	GHashTable *lanes[LANE_KINDS]; /* who -> index + 1 */
	struct tallies tallies[LANE_KINDS];
	int64_t *totals; /* this and the next are by node of the call tree */
	uint32_t *kept;	 /* the node that stands for it */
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

static void add_tally(GHashTable *table, struct heat_count at, enum note note)
{
	uint32_t cell = (at.lane << GROUP_BITS | (uint32_t)(at.group + 1)) << NOTE_BITS | note;
	struct tally *tally = keyed_get(table, key_pair(cell, at.node), sizeof(*tally));

	at.count += tally->at.count;
	tally->at = at;
	tally->note = note;
}

static void group_columns(struct tallies *tallies, const struct heatmap *map, int bins_per_group)
{
	int first = NO_COLUMN;

	tallies->bins_per_group = bins_per_group;
	for (int i = 0; i < (int)map->columns->len; i++) {
		const struct heat_column *column = heat_column(map, i);

		if (!column->alone &&
		    (first == NO_COLUMN ||
		     heat_column(map, first)->bin / bins_per_group != column->bin / bins_per_group))
			first = i;
		tallies->groups[i] = column->alone ? i : first;
	}
}

/* Halves the number of groups, unless there is only one besides the columns that are alone. */
static bool coarsen(struct tallies *tallies, const struct heatmap *map)
{
	if (tallies->bins_per_group * map->steps_per_column >= map->steps)
		return false;
	g_autoptr(GHashTable) fine = tallies->table;

	tallies->table = keyed_table(g_free);
	group_columns(tallies, map, 2 * tallies->bins_per_group);
	table_each(struct tally, tally, fine) {
		if (tally->at.group != NO_COLUMN)
			tally->at.group = tallies->groups[tally->at.group];
		add_tally(tallies->table, tally->at, tally->note);
	}
	return true;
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
		struct tallies *tallies = &builder->tallies[kind];
		uint32_t who = kind == KIND_CPU ? sample->core : sample->thread->index;
		uint32_t lane = GPOINTER_TO_UINT(
			g_hash_table_lookup(builder->lanes[kind], GUINT_TO_POINTER(who)));
		struct heat_count at = {
			lane ? lane - 1 : map->lanes[kind]->len,
			column == NO_COLUMN ? NO_COLUMN : tallies->groups[column],
			sample->node,
			sample->row.weight,
		};

		add_tally(tallies->table, at, note_of(&sample->row));
		if (g_hash_table_size(tallies->table) > MAX_TALLIES)
			coarsen(tallies, map);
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

static int by_cell(const void *first, const void *second)
{
	const struct heat_count *a = first, *b = second;

	if (a->lane != b->lane)
		return COMPARE(a->lane, b->lane);
	return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->node, b->node);
}

/* Moves the tallies onto the cut tree. False if they are too many even in one group. */
static bool fit_counts(struct builder *builder, enum kind kind)
{
	struct tallies cut = builder->tallies[kind];
	GArray *counts = g_array_set_size(builder->stacks->counts[kind], 0);

	cut.table = keyed_table(g_free);
	table_each(struct tally, tally, builder->tallies[kind].table) {
		struct heat_count at = tally->at;

		at.node = builder->kept[at.node];
		if (tally->note)
			at.node = note_under(builder, at.node, tally->note);
		add_tally(cut.table, at, NOTE_NONE);
	}
	while (g_hash_table_size(cut.table) > MAX_COUNTS && coarsen(&cut, builder->map))
		continue;
	table_each(struct tally, tally, cut.table)
		g_array_append_val(counts, tally->at);
	g_hash_table_unref(cut.table);
	g_array_sort(counts, by_cell);
	g_array_append_vals(g_array_set_size(builder->stacks->groups[kind], 0), cut.groups,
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
	struct builder builder = { job,
				   map,
				   tree,
				   .totals = totals,
				   .kept = kept,
				   .notes = note_nodes,
				   .stacks = stacks };

	stacks->nodes = array_of(struct heat_node);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		builder.lanes[kind] = heatmap_index_lanes(map, kind);
		builder.tallies[kind].table = keyed_table(g_free);
		group_columns(&builder.tallies[kind], map, 1);
		stacks->groups[kind] = array_of(int);
		stacks->counts[kind] = array_of(struct heat_count);
	}
	samples_scan(job, selection, INT64_MAX, add_sample, &builder);
	for (uint32_t node = tree->nodes->len - 1; node > ROOT_NODE; node--)
		totals[calltree_parent(tree, node)] += totals[node];
	while (!cut_tree(&builder) || !fit_counts(&builder, KIND_THREAD) ||
	       !fit_counts(&builder, KIND_CPU))
		stacks->rare_below = MAX(stacks->rare_below * 2, 2);
	for (enum kind kind = 0; kind < LANE_KINDS; kind++) {
		g_hash_table_unref(builder.lanes[kind]);
		g_hash_table_unref(builder.tallies[kind].table);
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
