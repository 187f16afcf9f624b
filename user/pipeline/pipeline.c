#include "pipeline/pipeline.h"

#include "base/quantile.h"
#include "pipeline/cuts.h"

/* Nineteen hours: a replay can add three such times for each fragment without overflow. */
#define MAX_STEP_NS (INT64_C(1) << 46)

struct tally {
	int64_t key;
	int64_t value;
};

/* The set of fragments that accounts for most of the recording. */
static uint64_t usual_shape(const GPtrArray *cuts)
{
	g_autoptr(GHashTable) tallies = keyed_table(g_free);
	struct tally most = { 0 };

	for (guint i = 0; i < cuts->len; i++) {
		const struct cut *cut = cuts->pdata[i];
		struct tally *tally = keyed_get(tallies, (int64_t)cut->shape, sizeof(*tally));

		tally->value += cut->pieces->len;
		most = tally->value > most.value ? *tally : most;
	}
	return most.key;
}

/* With fragments left over under its number, a cut may have filled up with another step's. */
static bool is_whole(const struct cut *cut, uint64_t shape)
{
	return cut->shape == shape && (!cut->continuation || cut->continuation->shape == shape) &&
	       cut->pieces->len <= MAX_STEP_FRAGMENTS;
}

static int64_t time_outside(const GPtrArray *whole)
{
	g_autoptr(GArray) gaps = array_of(int64_t);

	for (guint i = 1; i < whole->len; i++) {
		const struct cut *before = whole->pdata[i - 1], *cut = whole->pdata[i];
		int64_t gap_ns = CLAMP(cut->begin_ns - before->end_ns, -MAX_STEP_NS, MAX_STEP_NS);

		if ((uint64_t)cut->number - (uint64_t)before->number == 1)
			g_array_append_val(gaps, gap_ns);
	}
	return median_or(gaps, 0);
}

static guint median_cut(const GPtrArray *whole)
{
	g_autoptr(GArray) lengths = array_of(int64_t);
	struct cut **cuts = (struct cut **)whole->pdata;
	guint index = 0;

	for (guint i = 0; i < whole->len; i++)
		g_array_append_vals(lengths, &(int64_t){ cuts[i]->end_ns - cuts[i]->begin_ns }, 1);
	int64_t median_ns = median_or(lengths, 0);

	while (cuts[index]->end_ns - cuts[index]->begin_ns != median_ns)
		index++;
	return index;
}

static int by_stage(const void *first, const void *second)
{
	return COMPARE(*(const int32_t *)first, *(const int32_t *)second);
}

static void assign_lanes(struct pipeline *pipeline)
{
	guint lane;

	for (int i = 0; i < pipeline->count; i++) {
		int32_t stage = pipeline->fragments[i].stage;

		if (!g_array_binary_search(pipeline->stages, &stage, by_stage, NULL))
			g_array_sort(g_array_append_val(pipeline->stages, stage), by_stage);
	}
	for (int i = 0; i < pipeline->count; i++)
		if (g_array_binary_search(pipeline->stages, &pipeline->fragments[i].stage, by_stage,
					  &lane))
			pipeline->fragments[i].lane = (int)lane;
}

/* Gives a fragment its kind, batch and dependency, from the fragments before it. */
static void relate(struct pipeline *pipeline, int index)
{
	struct fragment *fragment = &pipeline->fragments[index];

	fragment->kind = fragment->batch = fragment->dependency = NO_FRAGMENT;
	for (int i = 0; i < index; i++) {
		const struct fragment *earlier = &pipeline->fragments[i];

		/* Names are interned. */
		if (earlier->name == fragment->name && earlier->stage == fragment->stage)
			fragment->kind = earlier->kind;
		if (earlier->microbatch == fragment->microbatch && fragment->microbatch >= 0) {
			fragment->batch = earlier->batch;
			fragment->dependency = i;
		}
	}
	if (fragment->kind < 0)
		fragment->kind = pipeline->kinds++;
	if (fragment->batch < 0 && fragment->microbatch >= 0)
		fragment->batch = pipeline->batches++;
}

static void take_fragments(struct pipeline *pipeline, const struct cut *typical)
{
	pipeline->fragments = g_new(struct fragment, typical->pieces->len);
	array_each(struct piece, piece, typical->pieces) {
		int index = piece->identity->index = pipeline->count++;

		pipeline->fragments[index] = piece->identity->fragment;
		relate(pipeline, index);
		g_hash_table_insert(pipeline->by_label, (char *)piece->identity->fragment.label,
				    GINT_TO_POINTER(index + 1));
	}
	assign_lanes(pipeline);
}

static void take_step(struct pipeline *pipeline, const struct cut *cut)
{
	struct pipeline_step step = { cut->number, g_new0(struct span, pipeline->count) };

	array_each(struct piece, piece, cut->pieces)
		step.spans[piece->identity->index] =
			(struct span){ CLAMP(piece->begin_ns - cut->begin_ns, 0, MAX_STEP_NS),
				       CLAMP(piece->end_ns - cut->begin_ns, 0, MAX_STEP_NS) };
	g_array_append_val(pipeline->steps, step);
}

static void take_steps(struct pipeline *pipeline, const GPtrArray *whole)
{
	guint typical = median_cut(whole);

	pipeline->outside_ns = time_outside(whole);
	take_fragments(pipeline, whole->pdata[typical]);
	for (guint i = 0; i < whole->len; i++)
		take_step(pipeline, whole->pdata[i]);
	pipeline->typical = &g_array_index(pipeline->steps, struct pipeline_step, typical);
}

struct pipeline *pipeline_load(struct reader *reader, step_filter *wanted, const void *context)
{
	struct pipeline *pipeline = g_new(struct pipeline, 1);
	GStringChunk *texts = g_string_chunk_new(4 * KIB);
	struct cuts cuts = cuts_read(reader, texts);
	g_autoptr(GPtrArray) whole = g_ptr_array_new();
	uint64_t shape = usual_shape(cuts.all);

	*pipeline = (struct pipeline){ .stages = array_of(int32_t),
				       .steps = array_of(struct pipeline_step),
				       .truncated = cuts.truncated,
				       .by_label = g_hash_table_new(g_str_hash, g_str_equal),
				       .texts = texts };
	for (guint i = 0; i < cuts.all->len; i++) {
		struct cut *cut = cuts.all->pdata[i];

		if (wanted && !wanted(context, cut->number))
			continue;
		if (is_whole(cut, shape))
			g_ptr_array_add(whole, cut);
		else
			pipeline->left_out++;
	}
	if (whole->len)
		take_steps(pipeline, whole);
	cuts_clear(&cuts);
	return pipeline;
}

void pipeline_destroy(struct pipeline *pipeline)
{
	array_each(struct pipeline_step, step, pipeline->steps)
		g_free(step->spans);
	g_array_unref(pipeline->steps);
	g_array_unref(pipeline->stages);
	g_hash_table_unref(pipeline->by_label);
	g_string_chunk_free(pipeline->texts);
	g_free(pipeline->fragments);
	g_free(pipeline);
}

int pipeline_find(const struct pipeline *pipeline, const char *label)
{
	return GPOINTER_TO_INT(g_hash_table_lookup(pipeline->by_label, label)) - 1;
}
