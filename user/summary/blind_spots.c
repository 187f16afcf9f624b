#include "summary/blind_spots.h"

#include "base/languages.h"

/* Of the samples, for one to be worth a word. */
#define NOTABLE_SHARE 0.10

#define PYTHON_EVALUATOR "_PyEval_EvalFrameDefault"

struct tally {
	int64_t key; /* a pointer that equal ones share */
	struct blind_spot spot;
	int64_t most; /* in one stack, whose program it is taken to be */
};

/* Of one stack. */
struct sighting {
	const char *program;
	const struct frame *cut_at; /* the outermost that it has, unless that is its root */
	const char *script;	    /* the language whose frames it lacks, or NULL */
	int64_t samples, waiting;
};

static void add(GHashTable *tallies, const void *key, const struct frame *frame,
		const struct sighting *seen)
{
	struct tally *tally = keyed_get(tallies, (intptr_t)key, sizeof(*tally));

	tally->spot.samples += seen->samples;
	tally->spot.waiting += seen->waiting;
	if (seen->samples <= tally->most)
		return;
	tally->most = seen->samples;
	tally->spot.program = seen->program;
	tally->spot.module = frame->module;
	tally->spot.function = frame->name;
	tally->spot.language = seen->script;
	tally->spot.is_generated =
		frame->kind == FRAME_JIT || (frame->kind == FRAME_UNNAMED && frame->name[0] == '[');
}

/* `known` has the answer for each module so far. */
static const char *hidden_language(GHashTable *known, const struct frame *frame)
{
	void *name;

	if (g_str_has_prefix(frame->name, PYTHON_EVALUATOR))
		return "Python";
	if (!g_hash_table_lookup_extended(known, frame->module, NULL, &name)) {
		const struct language *language = language_of(frame->module);

		name = language && language->hides_scripts ? (void *)language->name : NULL;
		g_hash_table_insert(known, (void *)frame->module, name);
	}
	return name;
}

static void look_at(const struct calltree *tree, uint32_t node, GHashTable *known,
		    struct sighting *seen)
{
	const struct frame *callee = NULL;

	for (; node != ROOT_NODE; node = calltree_parent(tree, node)) {
		const struct frame *frame = calltree_frame(tree, node);

		if (frame->kind == FRAME_THREAD)
			seen->program = frame->name;
		else if (frame->kind == FRAME_NOTE && g_str_equal(frame->name, "[truncated]"))
			seen->cut_at = callee;
		else if (!seen->script)
			seen->script = hidden_language(known, frame);
		callee = frame;
	}
}

static int most_first(const void *first, const void *second)
{
	const struct blind_spot *a = first, *b = second;

	return COMPARE(b->samples, a->samples) ?: strcmp(a->module, b->module);
}

static void list(struct diagnosis *diagnosis, GHashTable *tallies, double least, GArray *spots)
{
	table_each(struct tally, tally, tallies) {
		struct blind_spot spot = tally->spot;

		if (ratio((double)spot.samples, (double)diagnosis->selected_samples) < least)
			continue;
		spot.program = diagnosis_text(diagnosis, spot.program);
		spot.module = diagnosis_text(diagnosis, spot.module);
		spot.function = diagnosis_text(diagnosis, spot.function);
		g_array_append_val(spots, spot);
	}
	g_array_sort(spots, most_first);
}

void find_blind_spots(struct diagnosis *diagnosis, const struct calltree *tree,
		      const int64_t *node_counts, const int64_t *waiting_counts)
{
	g_autoptr(GHashTable) unnamed = keyed_table(g_free);
	g_autoptr(GHashTable) cuts = keyed_table(g_free);
	g_autoptr(GHashTable) scripts = keyed_table(g_free);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (uint32_t node = 0; node < tree->nodes->len; node++) {
		const struct frame *leaf = calltree_frame(tree, node);
		struct sighting seen = { .program = "",
					 .samples = node_counts[node],
					 .waiting = waiting_counts[node] };

		if (!seen.samples)
			continue;
		look_at(tree, node, known, &seen);
		if (leaf->kind == FRAME_UNNAMED)
			add(unnamed, leaf->module, leaf, &seen);
		if (seen.cut_at)
			add(cuts, seen.cut_at->module, seen.cut_at, &seen);
		if (seen.script)
			add(scripts, seen.script, leaf, &seen);
	}
	list(diagnosis, unnamed, NOTABLE_SHARE, diagnosis->unnamed);
	list(diagnosis, cuts, NOTABLE_SHARE / 4, diagnosis->cuts);
	list(diagnosis, scripts, NOTABLE_SHARE, diagnosis->hidden_scripts);
}
